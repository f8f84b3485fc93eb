// A click on a heading sorts its table. Cells without a value stay last in either direction.
for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const text = heading.classList.contains("t");
    const words = new Intl.Collator("en", { numeric: true });
    const rows = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: text ? cell.textContent : cell.dataset.v };
    });
    rows.sort((a, b) => {
      if (a.key === undefined || b.key === undefined) {
        return (a.key === undefined) - (b.key === undefined);
      }
      return sign * (text ? words.compare(a.key, b.key) : a.key - b.key);
    });
    body.replaceChildren(...rows.map(({ row }) => row));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
