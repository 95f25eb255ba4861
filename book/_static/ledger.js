// Filter the ledger's numbers, and keep the filter in the page's address.
document.addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("ledger-filter");
  const fields = [...form.querySelectorAll("input, select")];
  const items = [...document.querySelectorAll(".db-item")];
  // A number such as 0.43 is one word.
  const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}_]+(?:\.\d+)?/gu) ?? [];
  const phrase = (text) => ` ${wordsOf(text).join(" ")} `;

  function apply() {
    const { study, item, basis, role, verdict, words } = Object.fromEntries(new FormData(form));
    const filtering = fields.some((field) => field.value.trim());
    // "Model 5" means that item, and not any model that prints a 5.
    const named = items.map((each) => each.dataset.item).find((name) => phrase(words).includes(phrase(name)));
    const wanted = wordsOf(named ? phrase(words).replace(phrase(named), " ") : words);
    const allows = (chosen, value) => !chosen || chosen === value;
    let total = 0;
    for (const each of items) {
      const section = each.closest("section");
      const title = section.querySelector("h3").textContent;
      const isChosen = allows(study, each.dataset.study) && [item, named].every((name) => allows(name, each.dataset.item));
      let shown = 0;
      for (const row of each.querySelectorAll("tbody tr")) {
        const has = wordsOf(`${title} ${row.cells[0].firstChild.textContent} ${row.cells[1].textContent}`);
        const matches = allows(basis, row.dataset.basis) && allows(role, row.dataset.role) && allows(verdict, row.dataset.verdict);
        row.hidden = !(isChosen && matches && wanted.every((word) => has.includes(word)));
        shown += !row.hidden;
      }
      each.querySelector("details").open = filtering && shown > 0;
      section.hidden = shown === 0;
      total += shown;
    }
    for (const each of items) {
      const part = each.closest("section").parentElement;
      part.hidden = !part.querySelector("section:not([hidden])");
    }
    for (const option of form.elements.namedItem("item").options) {
      const isThere = (each) => each.dataset.item === option.value && allows(study, each.dataset.study);
      option.hidden = option.value !== "" && !items.some(isThere);
    }
    form.elements.count.value = `${total} ${total === 1 ? "number" : "numbers"}`;
  }

  function readAddress() {
    const query = new URLSearchParams(location.search);
    for (const field of fields) field.value = query.get(field.name) ?? "";
    apply();
  }

  form.addEventListener("input", () => {
    const query = new URLSearchParams(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
    history.replaceState(null, "", `${location.pathname}${query.size ? "?" : ""}${query}#find-a-number`);
    apply();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  window.addEventListener("pageshow", readAddress);
});
