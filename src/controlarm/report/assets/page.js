for (const image of document.querySelectorAll("figure img")) {
  // The page holds each SVG once: its link borrows it from the image.
  image.closest("figure").querySelector("a[download$='.svg']").href = image.src;
  if (image.matches(".enlargeable")) image.addEventListener("click", () => image.classList.toggle("enlarged"));
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
