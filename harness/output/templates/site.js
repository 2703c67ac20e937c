function order(a, b, sign) {
  const [aEmpty, bEmpty] = [a, b].map((cell) => "empty" in cell.dataset);
  if (aEmpty || bEmpty) return aEmpty - bEmpty; // last, in either direction
  if ("number" in a.dataset) return sign * (a.dataset.number - b.dataset.number);
  return sign * a.textContent.localeCompare(b.textContent);
}

// So that "RoBERTa large", "top4" and "open_ridge" find their rows.
const squashed = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

for (const ranked of document.querySelectorAll(".ranked")) {
  const table = ranked.querySelector("table");
  const lines = [...table.tBodies];
  const headings = [...table.tHead.rows[0].cells];
  const filter = ranked.querySelector("input");

  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const turned = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
    const direction = turned ?? heading.dataset.first ?? "ascending";
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", direction);
    const cell = (line) => line.rows[0].cells[column];
    table.append(...[...lines].sort((a, b) => order(cell(a), cell(b), direction === "ascending" ? 1 : -1)));
  }));

  function show() {
    const words = filter.value.split(/[\s,]+/).map(squashed);
    for (const line of lines) line.hidden = !words.every((word) => squashed(line.dataset.words).includes(word));
    const shown = lines.filter((line) => !line.hidden).length;
    ranked.querySelector("output").value = filter.value ? `${shown} of ${lines.length} rows` : "";
  }

  // The filter lives in the address, so that it survives Back and can be shared.
  filter.addEventListener("input", () => {
    const address = new URL(location);
    if (filter.value) address.searchParams.set(ranked.id, filter.value);
    else address.searchParams.delete(ranked.id);
    history.replaceState(null, "", address);
    show();
  });
  addEventListener("pageshow", () => {
    filter.value = new URL(location).searchParams.get(ranked.id) ?? "";
    show();
  });
}

for (const button of document.querySelectorAll(".reveal")) {
  button.addEventListener("click", () => {
    const row = button.closest("tr").nextElementSibling;
    row.hidden = !row.hidden;
    button.setAttribute("aria-expanded", !row.hidden);
  });
}

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // A page served without https has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => { button.textContent = "Copy"; }, 2000);
  });
}
