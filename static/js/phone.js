// What a narrow window needs beyond its styles.

// The sections scroll sideways.
const sections = document.querySelector(".sidebar nav");
const current = sections?.querySelector("[aria-current]");
if (current) sections.scrollLeft = current.offsetLeft - (sections.clientWidth - current.offsetWidth) / 2;

// Rows become blocks there, so each cell carries its column's heading. Doing it here keeps every page smaller.
const narrow = matchMedia("(width < 760px)");

function labelCells() {
  if (!narrow.matches) return;
  for (const table of document.querySelectorAll(".card table:has(> thead)")) {
    const columns = [...table.tHead.rows[0].cells];
    const main = columns.find((column) => column.matches(".main")) ?? columns[0];
    for (const cell of table.querySelectorAll("tbody > tr > *")) {
      const column = columns[cell.cellIndex];
      if (column === main) cell.dataset.main = "";
      else if (cell.textContent.trim() === "—") cell.dataset.blank = "";
      else if (column.textContent && !column.querySelector(".unseen")) cell.dataset.heading = column.textContent;
    }
  }
}
labelCells();
narrow.addEventListener("change", labelCells);
document.addEventListener("htmx:afterSwap", labelCells);
