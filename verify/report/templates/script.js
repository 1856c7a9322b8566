"use strict";
// The page reads in full without this script, which adds the theme's switch, the filters and the cells' dialog.

const theme = document.getElementById("theme");
theme.hidden = false;
theme.addEventListener("click", () => {
  const root = document.documentElement;
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
});

const filters = document.getElementById("filters");
const claims = [...document.querySelectorAll("details.claim")];
const searchable = new Map();

function mentions(claim, word) {
  if (!searchable.has(claim)) {
    const parts = claim.querySelectorAll(":scope > summary, blockquote, .sought");
    searchable.set(claim, [...parts].map((part) => part.textContent.toLowerCase()).join(" "));
  }
  return searchable.get(claim).includes(word);
}

function filter() {
  const { search, ...choices } = Object.fromEntries(new FormData(filters));
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  for (const claim of claims) {
    const chosen = Object.entries(choices).every(([name, value]) => !value || claim.dataset[name] === value);
    claim.hidden = !(chosen && words.every((word) => mentions(claim, word)));
  }
  filters.querySelector("output").value = `${claims.filter((claim) => !claim.hidden).length} of ${claims.length}`;
}

function reveal(hash) {
  const claim = document.getElementById(hash.slice(1));
  if (!claim?.matches("details.claim")) return;
  if (claim.hidden) {
    filters.reset();
    filter();
  }
  claim.open = true;
  claim.scrollIntoView();
}

function openCell(link) {
  const dialog = document.getElementById("opened");
  const claim = document.getElementById(link.hash.slice(1));
  const heading = document.createElement("h3");
  heading.append(...claim.querySelector("summary").cloneNode(true).childNodes);
  dialog.querySelector(":scope > div").replaceChildren(heading, claim.querySelector(".audit").cloneNode(true));
  dialog.showModal();
}

function fetchWorking(details) {
  const same = details.querySelector(":scope > .same");
  if (!same) return;
  const first = document.getElementById(same.querySelector("a").hash.slice(1));
  same.replaceWith(first.querySelector(".working ol").cloneNode(true));
}

if (filters) {
  document.addEventListener("toggle", (event) => fetchWorking(event.target), true);
  filters.hidden = false;
  filters.addEventListener("input", filter);
  filters.addEventListener("submit", (event) => event.preventDefault());
  filter();
  reveal(location.hash);
  addEventListener("hashchange", () => reveal(location.hash));
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#claim-']");
    if (event.target.matches("dialog")) event.target.close();
    if (!link || event.ctrlKey || event.metaKey) return;
    if (link.matches(".cell")) {
      event.preventDefault();
      openCell(link);
    } else {
      link.closest("dialog")?.close();
      reveal(link.hash);
    }
  });
}
