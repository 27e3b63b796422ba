// Brings a report to life: its pictures, and sorting and searching its tables.
// It follows chart.js in one script.

const figures = JSON.parse(document.getElementById("figures").textContent);
document.querySelectorAll(".chart").forEach((element, index) => draw(element, figures[index]));

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  const headers = [...table.tHead.rows[0].cells];

  for (const header of headers) {
    header.querySelector("button").addEventListener("click", () => {
      const usual = header.className === "number" ? "descending" : "ascending";
      const opposite = usual === "descending" ? "ascending" : "descending";
      const order = header.ariaSort === usual ? opposite : usual;
      const place = (row) => Number(row.cells[header.cellIndex].dataset.place);
      rows.sort((a, b) => (order === "ascending" ? place(a) - place(b) : place(b) - place(a)));
      table.tBodies[0].append(...rows);
      for (const each of headers) each.ariaSort = each === header ? order : null;
    });
  }

  const search = table.closest(".card").querySelector("input");
  search.addEventListener("input", () => {
    const wanted = search.value.toLowerCase();
    const matches = (cell) => cell.textContent.toLowerCase().includes(wanted);
    for (const row of rows) row.hidden = ![...row.cells].some(matches);
  });
}
