const SLACK = 3; // In px, which is less than a cell's padding.

// Figures on a part of the cases follow the whole ones, and cells with no figure come last.
function tier(cell) {
  return cell.dataset.value === "" ? 2 : "part" in cell.dataset ? 1 : 0;
}

// Scroll a table sideways, so that a column that is covered stands next to the names.
function reveal(heading) {
  if (heading) coverCutColumns(heading.closest(".scroll"));
  if (heading?.matches("[data-cut]")) heading.scrollIntoView({ block: "nearest", inline: "start" });
}

function sortBy(button) {
  const heading = button.parentElement;
  const table = heading.closest("table");
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[heading.getAttribute("aria-sort")] ?? button.dataset.first;
  table.querySelectorAll("[aria-sort]").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", order);
  const sign = order === "ascending" ? 1 : -1;
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (a.dataset.value === undefined) return sign * a.textContent.localeCompare(b.textContent);
    return tier(a) - tier(b) || sign * (a.dataset.value - b.dataset.value);
  });
  table.tBodies[0].append(...rows);
  reveal(heading);
}

function showPictures(gallery) {
  const wantedCase = gallery.querySelector("[name=case]").value;
  for (const side of gallery.querySelectorAll(".side")) {
    const method = side.querySelector("select").value;
    for (const figure of side.querySelectorAll("figure")) {
      figure.hidden = figure.dataset.case !== wantedCase || figure.dataset.method !== method;
    }
  }
}

document.querySelectorAll("th button").forEach((button) => button.addEventListener("click", () => sortBy(button)));

const gallery = document.getElementById("gallery");
if (gallery) {
  gallery.addEventListener("change", () => showPictures(gallery));
  // Going back to a page restores its choices.
  window.addEventListener("pageshow", () => showPictures(gallery));
}

// Only one sound plays at a time. The event does not bubble, so it is caught on its way down.
function stopOtherSounds({ target }) {
  document.querySelectorAll("audio").forEach((player) => player !== target && player.pause());
}
document.addEventListener("play", stopOtherSounds, { capture: true });

// A number that is partly out of view reads as another, so its column is covered until it all shows.
// So is its heading, or the column would look like missing data.
function coverCutColumns(region) {
  const rows = [...region.querySelector("table").rows];
  const frame = region.getBoundingClientRect();
  const names = rows[0].querySelector(".method");
  region.style.scrollPaddingLeft = `${names?.offsetWidth ?? 0}px`;
  const cuts = [...rows[0].cells].map((heading) => {
    const { left, right, width } = heading.getBoundingClientRect();
    const isAfterNames = names && heading.cellIndex > names.cellIndex;
    const start = isAfterNames ? names.getBoundingClientRect().right : frame.left;
    const isCut = (left < start - SLACK || right > frame.right + SLACK) && width < frame.right - start;
    return isCut && !heading.matches(".method, .words");
  });
  for (const row of rows) cuts.forEach((isCut, index) => row.cells[index].toggleAttribute("data-cut", isCut));
}

// A table that is wider than the page says so.
const watcher = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
    coverCutColumns(target);
  }
});
for (const region of document.querySelectorAll(".scroll")) {
  const hint = { className: "note hint", textContent: "The table scrolls sideways →", hidden: true };
  region.before(Object.assign(document.createElement("p"), hint));
  region.addEventListener("scroll", () => coverCutColumns(region));
  region.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && reveal(target.closest("thead th")));
  watcher.observe(region);
}
