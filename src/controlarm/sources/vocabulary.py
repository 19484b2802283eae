"""COCO's 80 object categories (Lin et al. 2014), with other words that texts use for them."""

CATEGORIES = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee", "skis",
    "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard",
    "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich",
    "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant", "bed",
    "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven",
    "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors", "teddy bear", "hair drier",
    "toothbrush",
)  # fmt: skip

OTHER_WORDS = {
    "person": ("people", "man", "men", "woman", "women", "boy", "girl", "child", "children", "lady", "player"),
    "bicycle": ("bike",),
    "motorcycle": ("motorbike",),
    "airplane": ("plane", "jet", "aeroplane"),
    "boat": ("ship", "sailboat"),
    "fire hydrant": ("hydrant",),
    "cat": ("kitten",),
    "dog": ("puppy",),
    "cow": ("cattle",),
    "handbag": ("purse",),
    "suitcase": ("luggage",),
    "skis": ("ski",),
    "sports ball": ("ball",),
    "tennis racket": ("racket", "racquet"),
    "cup": ("mug",),
    "knife": ("knives",),
    "orange": ("oranges",),
    "hot dog": ("hotdog",),
    "donut": ("doughnut",),
    "couch": ("sofa",),
    "dining table": ("table",),
    "tv": ("television",),
    "cell phone": ("phone", "cellphone"),
    "oven": ("stove",),
    "refrigerator": ("fridge",),
    "hair drier": ("hair dryer",),
}

# The bare word "orange" is nearly always the colour.
CATEGORY_OF_WORD = {name: name for name in CATEGORIES if name != "orange"} | {
    word: name for name, words in OTHER_WORDS.items() for word in words
}
