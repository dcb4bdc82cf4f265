// Prepare tables and figures for the rules in narrow.css.
document.addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("article table.docutils")) {
    const titles = [...table.querySelectorAll("th")].map((title) => title.textContent.trim());
    const cells = [...table.querySelectorAll("td")];
    for (const cell of cells) cell.dataset.title = titles[cell.cellIndex];
    const words = (cell) => cell.textContent.match(/[a-z]\S*/gi)?.length ?? 0;
    const sentences = cells.some((cell) => words(cell) > (cell.cellIndex ? 5 : 8));
    table.classList.add(sentences ? "sentences" : "figures");
  }
  for (const image of document.querySelectorAll("article p > img:only-child")) {
    const measure = () => image.style.setProperty("--width", `${image.naturalWidth}px`);
    image.parentElement.classList.add("figure-row");
    image.addEventListener("load", measure);
    measure();
  }
  // What a link points to may be folded away.
  const unfold = () => document.querySelector(":target")?.closest("details")?.toggleAttribute("open", true);
  window.addEventListener("hashchange", unfold);
  window.addEventListener("load", unfold);
});
