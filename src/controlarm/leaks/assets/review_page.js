// One pair is on the screen, and every key and button acts on that pair. The place after the last pair is the end.
const { source, formatVersion } = document.body.dataset;
const byId = (id) => document.getElementById(id);
const pairs = [...document.querySelectorAll(".pair")];
const VERDICTS = [...document.querySelectorAll(".choices button")].map((button) => button.id);
const END = pairs.length;

const storageKey = (index) => `controlarm ${source} ${pairs[index].id}`;
const verdicts = pairs.map((_, index) => recall(index));
const undoable = [];
let place = nextWith(undefined, END) ?? END;
let alone = 0; // the image that is shown alone, or 0 for both
let zoomed = false;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    byId("forgetful").hidden = false;
  }
}

function recall(index) {
  const stored = withStorage((storage) => storage.getItem(storageKey(index)));
  return VERDICTS.find((verdict) => verdict === stored);
}

function record(index, verdict) {
  verdicts[index] = verdict;
  withStorage((storage) => (verdict ? storage.setItem(storageKey(index), verdict) : storage.removeItem(storageKey(index))));
}

function count(verdict) {
  return verdicts.filter((each) => each === verdict).length;
}

// The first pair after `start` with this verdict, going round past the end.
function nextWith(verdict, start) {
  const places = [...verdicts.keys()].filter((index) => verdicts[index] === verdict);
  return places.find((index) => index > start) ?? places[0];
}

function go(index, message = "") {
  [place, alone, zoomed] = [index, 0, false];
  byId("message").textContent = message;
}

function change(indices, verdict) {
  undoable.push({ place, before: indices.map((index) => [index, verdicts[index]]) });
  for (const index of indices) record(index, verdict);
}

function decide(verdict) {
  change([place], verdict);
  go(place + 1, `Pair ${place + 1}: ${verdict}.`);
}

function undo() {
  const last = undoable.pop();
  for (const [index, verdict] of last.before) record(index, verdict);
  go(last.place, "Undone.");
}

function save() {
  const decided = pairs.map((pair, index) => [pair.id, verdicts[index]]).filter(([, verdict]) => verdict);
  const content = { format_version: Number(formatVersion), source, decisions: Object.fromEntries(decided) };
  const href = URL.createObjectURL(new Blob([JSON.stringify(content, null, 2) + "\n"], { type: "application/json" }));
  const left = count(undefined);
  const download = `decisions-${source}${left ? "-partial" : ""}.json`;
  Object.assign(document.createElement("a"), { href, download }).click();
  byId("message").textContent = left
    ? `Saved a partial review as ${download}: ${decided.length} of ${END} decided, ${left} still to do.`
    : `Saved all ${END} decisions as ${download}.`;
}

const onPair = () => place < END;
const anyDecided = () => count(undefined) < END;
// By the id of its button: when an action is possible, and what it does.
const ACTIONS = {
  ...Object.fromEntries(VERDICTS.map((verdict) => [verdict, [onPair, () => decide(verdict)]])),
  back: [() => place > 0, () => go(place - 1)],
  next: [onPair, () => go(place + 1)],
  undo: [() => undoable.length, undo],
  "next-undecided": [() => count(undefined), () => go(nextWith(undefined, place))],
  "next-unsure": [() => count("unsure"), () => go(nextWith("unsure", place))],
  clear: [() => verdicts[place], () => (change([place], undefined), go(place, `Pair ${place + 1} is undecided again.`))],
  "clear-all": [anyDecided, () => confirm("Clear every decision?") && (change([...pairs.keys()], undefined), go(0, "Cleared."))],
  flip: [onPair, () => (alone = (alone + 1) % 3)],
  zoom: [onPair, () => (zoomed = !zoomed)],
  save: [anyDecided, save],
};
const BUTTON_OF_KEY = Object.fromEntries(
  [...document.querySelectorAll("button kbd")].map((key) => [key.textContent, key.parentElement]),
);

function draw() {
  const left = count(undefined);
  pairs.forEach((pair, index) => (pair.hidden = index !== place));
  byId("deciding").hidden = !onPair();
  byId("end").hidden = onPair();
  byId("pairs").dataset.alone = alone;
  byId("pairs").classList.toggle("zoomed", zoomed);
  byId("count").textContent = `${END - left} of ${END} decided`;
  byId("place").textContent = `Pair ${place + 1} of ${END}${["", ", first image", ", second image"][alone]}`;
  byId("save").textContent = left ? "Save partial review" : "Save decisions";
  byId("end-title").textContent = left ? `${left} of ${END} still undecided` : END ? "Every pair is decided" : "Nothing to review";
  byId("tally").textContent = END ? VERDICTS.map((verdict) => `${count(verdict)} ${verdict}`).join(", ") : "";
  for (const verdict of VERDICTS) byId(verdict).setAttribute("aria-pressed", verdicts[place] === verdict);
  byId("zoom").setAttribute("aria-pressed", zoomed);
  for (const [id, [possible]] of Object.entries(ACTIONS)) byId(id).disabled = !possible();
}

for (const [id, [, act]] of Object.entries(ACTIONS)) {
  byId(id).addEventListener("click", (event) => {
    // The second click of a double click would decide a pair that nobody has looked at.
    if (event.detail > 1 && VERDICTS.includes(id)) return;
    // After a mouse click the button lets go of the focus, or Space, pressed to scroll, would press it again.
    if (event.detail) event.currentTarget.blur();
    act();
    draw();
  });
}

document.addEventListener("keydown", (event) => {
  const button = BUTTON_OF_KEY[{ ArrowLeft: "←", ArrowRight: "→" }[event.key] ?? event.key.toUpperCase()];
  if (!button || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  button.click();
});

// Both images are enlarged at the spot under the pointer.
function followPointer(event) {
  const box = event.target.closest(".pair span")?.getBoundingClientRect();
  if (!box) return;
  byId("pairs").style.setProperty("--x", `${(100 * (event.clientX - box.left)) / box.width}%`);
  byId("pairs").style.setProperty("--y", `${(100 * (event.clientY - box.top)) / box.height}%`);
}
byId("pairs").addEventListener("pointermove", followPointer);
byId("pairs").addEventListener("click", (event) => (followPointer(event), byId("zoom").click()));

draw();
