const body = document.querySelector("#board tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("#board th")];

function order(a, b, sign) {
  const [aEmpty, bEmpty] = [a, b].map((cell) => "empty" in cell.dataset);
  if (aEmpty || bEmpty) return aEmpty - bEmpty; // last, in either direction
  if ("number" in a.dataset) return sign * (a.dataset.number - b.dataset.number);
  return sign * a.textContent.localeCompare(b.textContent);
}

headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...rows].sort((a, b) => order(a.cells[column], b.cells[column], sign)));
}));

document.querySelector("#filter").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = [...row.cells].slice(0, -1).map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  document.querySelector("#shown").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
});
