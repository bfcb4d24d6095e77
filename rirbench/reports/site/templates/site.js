// Figures on a part of the cases follow the whole ones, and cells with no figure come last.
function tier(cell) {
  return cell.dataset.value === "" ? 2 : "part" in cell.dataset ? 1 : 0;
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

// A table that is wider than the page says so.
const watcher = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
  }
});
for (const region of document.querySelectorAll(".scroll")) {
  const hint = { className: "note hint", textContent: "The table scrolls sideways →", hidden: true };
  region.before(Object.assign(document.createElement("p"), hint));
  watcher.observe(region);
}
