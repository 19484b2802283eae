"""Ways in which people name the same things twice, and ways in which they name different things."""

import hashlib
import json
import uuid
from urllib.parse import quote

TREES = "oak elm fir ash yew bay box fig gum may pine lime pear plum teak palm alder aspen beech birch cedar"
WORDS = TREES.split()


def digest(number, length=32):
    return hashlib.sha256(str(number).encode()).hexdigest()[:length]


def name(number):
    return " ".join(WORDS[number // len(WORDS) ** place % len(WORDS)] for place in range(5)).title()


def video(number):
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
    return "".join(letters[byte % 64] for byte in hashlib.sha256(str(number).encode()).digest()[:11])


NAMINGS = {
    "number": str,
    "padded": "{:012}".format,
    "coco": "COCO_val2014_{:012}.jpg".format,
    "word": "img_{}".format,
    "accent": "Café_{}x".format,
    "subject": "s{:07}_t1".format,
    "sound": "s{}.wav".format,
    "frames": lambda n: f"video{n // 30}_frame{n % 30}.png",
    "speech": lambda n: f"{n // 100}-{n // 10 % 10 + 1000}-{n % 10:04}",
    "flickr": lambda n: f"{n * 7919 + 10**9}_{digest(n, 10)}.jpg",
    "url": lambda n: f"https://images.example.org/photos/{n % 97}/{n}.jpg?w=600",
    "query": "https://example.org/photo?id={}".format,
    "path": lambda n: f"/mnt/data/{WORDS[n % 7]}/img_{n:05}.jpeg",
    "hash": digest,
    "short hash": lambda n: digest(n, 8),
    "uuid": lambda n: str(uuid.UUID(digest(n))),
    "title": name,
    "video": video,
    "one word": lambda n: "".join(chr(97 + int(digit, 16)) for digit in digest(n, 7)),
    "accented word": lambda n: name(n).replace(" ", "é"),
}


def stem(text):
    return text.rpartition(".")[0] if "." in text[-6:] else text


RESPELLINGS = {
    "extension added": "{}.npy".format,
    "extension changed": lambda text: stem(text) + ".TextGrid",
    "extension dropped": stem,
    "suffix": lambda text: stem(text) + "_thumb" + text[len(stem(text)) :],
    "caption number": lambda text: f"{text}#{len(digest(text).strip('0123')) % 5}",
    "prefix": "coco:{}".format,
    "folder": "images/all/{}".format,
    "windows": lambda text: "D:\\sets\\" + text.replace("/", "\\"),
    "file name": lambda text: text.rpartition("/")[2],
    "query": lambda text: text.replace("w=600", "w=300") if "w=" in text else f"{text}?w=300",
    "signature": lambda text: f"{text}{'&' if '?' in text else '?'}sig={digest(text, 12)}",
    "encoded": lambda text: quote(text, safe=""),
    "dashes": lambda text: text.replace("_", "\u2013").replace(" ", "_").replace("-", "_"),
    "squeezed": lambda text: "".join(filter(str.isalnum, text)),
    "unpadded": lambda text: text.replace("s0", "s").replace("_0", "_").replace("-0", "-"),
    "bytes": lambda text: f"b'{text}'",
    "tensor": "tensor([{}])".format,
    "scheme": lambda text: text.replace("https://", "http://www."),
    "host": lambda text: text.replace("images.example", "cdn.other").replace("/mnt/data", "/home/me"),
    "word": lambda text: text.replace("img", "photo").replace("COCO_val2014", "mscoco").replace("video", "clip"),
    "mojibake": lambda text: text.encode().decode("latin-1"),
    "glued": lambda text: stem(text) + "Thumb" + text[len(stem(text)) :],
    "other digits": lambda text: "".join(chr(0x660 + int(each)) if each.isdigit() else each for each in text),
    "json": lambda text: json.dumps(text)[1:-1],
    "entities": lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
}

# Each gives the id of a set's nth item. No two sets have an item in common.
SEPARATE_SETS = {
    "split": lambda part, n: f"{('train', 'val')[part]}_{n}",
    "split last": lambda part, n: f"{n:05}_{('train', 'test')[part]}.png",
    "folders": lambda part, n: f"data/{('train', 'test')[part]}/{WORDS[n % 10]}/{n // 10:04}.jpg",
    "collections": lambda part, n: f"{('coco', 'vg')[part]}:{n}",
    "letters": lambda part, n: f"{'xv'[part]}{n}",
    "classes": lambda part, n: f"{WORDS[n % 5 + 5 * part]}.{n // 5}.jpg",
    "speakers": lambda part, n: f"{WORDS[n % 3 + 3 * part]}_take_{n // 3}.wav",
    "videos": lambda part, n: f"video{n % 4 + 104 * part + 900}_frame{n // 4}",
    "batches": lambda part, n: f"batch{part + 1}_{n}",
    "years": lambda part, n: f"{2020 + part}-{n // 280 % 12 + 1:02}-{n // 10 % 28 + 1:02}T{n % 10:02}",
    "steps": lambda part, n: f"{('left', 'other')[part]}_{n * 10}",
}
