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

// So that "Δ = 2" finds "delta=2", and "G[1,1]" finds "G[1, 1]".
function folded(text) {
  const plain = text.toLowerCase().replaceAll("δ", "delta").replaceAll("−", "-").replaceAll("’", "'");
  return plain.replace(/\s*=\s*/g, "=").replace(/(\d,) (?=\d)/g, "$1");
}

function mentions(claim, word) {
  if (!searchable.has(claim)) {
    const parts = claim.querySelectorAll(":scope > summary, blockquote, .sought");
    searchable.set(claim, [...parts].map((part) => folded(part.textContent)).join(" "));
  }
  return searchable.get(claim).includes(word);
}

function filter() {
  const { search, ...choices } = Object.fromEntries(new FormData(filters));
  const words = folded(search).split(/[\s_]+/).filter(Boolean);
  for (const claim of claims) {
    const chosen = Object.entries(choices).every(([name, value]) => !value || claim.dataset[name] === value);
    claim.hidden = !(chosen && words.every((word) => mentions(claim, word)));
  }
  const count = `${claims.filter((claim) => !claim.hidden).length} of ${claims.length}`;
  filters.querySelector("output").value = count;
  // The filters are not printed, so the heading must say what the list is.
  const terms = Object.entries(choices).flatMap(([name, value]) => (value ? `${name} ${value.replace("_", " ")}` : []));
  if (words.length) terms.push(`matching “${search.trim()}”`);
  document.querySelector("#claims h2").textContent = terms.length ? `${count} claims: ${terms.join(", ")}` : "Every claim";
}

// Each entry of the browser's history keeps its own filters and open claims, so that Back returns to them.
function remember() {
  const open = claims.filter((claim) => claim.open).map((claim) => claim.id);
  history.replaceState({ choices: Object.fromEntries(new FormData(filters)), open }, "");
}

function arrive() {
  document.querySelector("dialog")?.close();
  if (!history.state) return reveal();
  for (const [name, value] of Object.entries(history.state.choices)) filters.elements[name].value = value;
  for (const claim of claims) claim.open = history.state.open.includes(claim.id);
  filter();
}

// An address that was typed has a claim's id as it is, and the page has it percent-encoded.
function addressed(name) {
  return document.getElementById(name) ?? claims.find((claim) => unescape(claim.id) === unescape(name));
}

function reveal() {
  const target = addressed(location.hash.slice(1));
  const isClaim = target?.matches("details.claim");
  if (target?.id === "claims" || (isClaim && target.hidden)) filters.reset();
  filter();
  if (isClaim) {
    target.open = true;
    target.scrollIntoView();
  }
  remember();
}

// A browser takes what lies under the sticky bar to be in view.
function clearOfBar(element) {
  const covered = filters.getBoundingClientRect().bottom - element.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, -covered - 8);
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
  filters.addEventListener("input", () => {
    filter();
    remember();
  });
  filters.addEventListener("submit", (event) => event.preventDefault());
  arrive();
  addEventListener("popstate", arrive);
  document.addEventListener("focusin", ({ target }) => {
    if (target.matches(".claim :focus-visible")) requestAnimationFrame(() => clearOfBar(target));
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (event.target.matches("dialog")) event.target.close();
    // A claim opens only after its click has been handled.
    if (event.target.closest(".claim > summary")) setTimeout(remember);
    if (!link || event.ctrlKey || event.metaKey) return;
    if (link.matches(".cell")) {
      event.preventDefault();
      openCell(link);
    } else {
      link.closest("dialog")?.close();
      remember();
      if (link.hash === location.hash) reveal();
    }
  });
}
