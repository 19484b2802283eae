const { source, formatVersion } = document.body.dataset;
const pairs = [...document.querySelectorAll("fieldset")];
const save = document.getElementById("save");
const verdictOf = (pair) => pair.querySelector(":checked")?.value;
const keyOf = (pair) => `controlarm ${source} ${pair.id}`;

function showCount() {
  const decided = pairs.filter(verdictOf).length;
  document.getElementById("count").textContent = `${decided} of ${pairs.length} decided`;
  save.disabled = !decided;
}

document.addEventListener("change", (event) => {
  showCount();
  localStorage.setItem(keyOf(event.target.closest("fieldset")), event.target.value);
});

document.addEventListener("keydown", (event) => {
  if (!/^[123]$/.test(event.key) || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const pair = document.activeElement.closest("fieldset") ?? pairs.find((other) => !verdictOf(other));
  if (!pair) return;
  // A key never decides a pair that is out of sight.
  const { top, bottom } = pair.getBoundingClientRect();
  const inSight = bottom > innerHeight / 4 && top < (innerHeight * 3) / 4;
  if (inSight) pair.querySelectorAll("input")[event.key - 1].click();
  const next = (inSight && pairs[pairs.indexOf(pair) + 1]) || pair;
  next.focus({ preventScroll: true });
  next.scrollIntoView();
});

save.addEventListener("click", () => {
  const decisions = Object.fromEntries(pairs.filter(verdictOf).map((pair) => [pair.id, verdictOf(pair)]));
  const text = JSON.stringify({ format_version: Number(formatVersion), source, decisions }, null, 2);
  const href = URL.createObjectURL(new Blob([text + "\n"], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `decisions-${source}.json` }).click();
});

showCount();
for (const pair of pairs) {
  const remembered = localStorage.getItem(keyOf(pair));
  for (const input of pair.querySelectorAll("input")) input.checked = input.value === remembered;
}
showCount();
