// Searches the site's own index, which is fetched at the first word. A page must hold every term.

const MOST_RESULTS = 50;
const form = document.querySelector("form.search");
const input = form.elements.q;
const count = document.getElementById("count");
const results = document.getElementById("results");
let index;

const fold = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[‘’]/g, "'").replace(/[“”„]/g, '"').toLowerCase();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function load() {
  const reply = await fetch(form.dataset.index);
  return (await reply.json()).map((page) => ({
    ...page,
    heading: fold(page.title),
    names: fold(`${page.title} | ${page.words}`),
    text: fold([page.title, page.words, ...page.sentences].join("\n")),
  }));
}

// Words that a page may spell another way.
const SPELLINGS = new Map([
  ["postgres", "postgres(?:ql)?"],
  ["postgresql", "postgres(?:ql)?"],
  ["regressions", "regressions?"],
]);

// Release 17 is not in 2017 or 170, but "post" starts "postgres".
function pattern(word) {
  if (SPELLINGS.has(word)) return SPELLINGS.get(word);
  const literal = word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("'", "['‘’]");
  return `${/^\d/.test(word) ? "(?<![\\d.])" : ""}${literal}${/\d$/.test(word) ? "(?![\\d%×])" : ""}`;
}

// A term is a quoted phrase, a word, or a name with its release: "postgresql 14" is not PostgreSQL 16 and gcc 14.
function terms(query, pages) {
  const found = [];
  let name;
  for (const [, phrase, word] of fold(query).matchAll(/"([^"]*)"?|([^\s"]+)/g)) {
    const source = (phrase ?? word).split(/\s+/).filter(Boolean).map(pattern).join("\\s+");
    const release = name && /^\d[\d.]*$/.test(word);
    // In "PostgreSQL 13 and 14", other releases stand between the two.
    if (release) found.push(`${found.pop()}[a-z]* (?:\\d[\\d.]*(?:,|,? and| to| vs\\.?) )*${source}`);
    else if (source) found.push(source);
    const numbered = new RegExp(`${source}[a-z]* \\d`);
    name = /^[a-z]/.test(word ?? "") && pages.some((page) => numbered.test(page.names));
  }
  return found.map((source) => new RegExp(source));
}

function marked(text, patterns) {
  const parts = text.split(new RegExp(`(${patterns.map((each) => each.source).join("|")})`, "i"));
  return parts.map((part, position) => (position % 2 ? element("mark", {}, part) : part));
}

function entry(page, patterns) {
  const hits = (text) => patterns.filter((each) => each.test(fold(text))).length;
  // The first bullet leads, and another sentence follows if it matches better.
  const best = page.sentences.reduce((leader, each) => (hits(each) > hits(leader) ? each : leader));
  const sentences = new Set([page.sentences[0], best]);
  const flag = page.retracted ? [element("strong", { className: "flag" }, "Retracted"), " "] : [];
  return element(
    "li",
    { className: page.retracted ? "retracted" : "" },
    element("h2", {}, ...flag, element("a", { href: page.address }, ...marked(page.title, patterns))),
    element("p", { className: "byline" }, page.series ? `A series, updated ${page.date}` : page.date),
    ...[...sentences].map((sentence) => element("p", {}, ...marked(sentence, patterns))),
  );
}

async function search() {
  const query = input.value;
  let pages = [];
  try {
    if (query.trim()) pages = await (index ??= load());
  } catch {
    index = undefined;
    count.textContent = "The search index could not be loaded. Check your connection and try again.";
    return;
  }
  if (query !== input.value) return; // typing has gone on
  const patterns = terms(query, pages);
  const inTitle = (page) => patterns.filter((each) => each.test(page.heading)).length;
  const found = pages.filter((page) => patterns.length && patterns.every((each) => each.test(page.text)));
  // The sort is stable, so the newest leads among equals.
  found.sort((one, other) => one.retracted - other.retracted || inTitle(other) - inTitle(one));
  results.replaceChildren(...found.slice(0, MOST_RESULTS).map((page) => entry(page, patterns)));
  const more = found.length > MOST_RESULTS ? `; these are the first ${MOST_RESULTS}` : "";
  const total = found.length === 1 ? "1 page matches" : `${found.length || "No"} pages match`;
  count.textContent = patterns.length ? `${total}${more}.` : "";
}

// The address follows the query, so that a search can be shared and gone back to.
input.addEventListener("change", () => history.replaceState(null, "", `?${new URLSearchParams({ q: input.value })}`));
input.addEventListener("input", search);
form.addEventListener("submit", (event) => event.preventDefault());
input.value ||= new URLSearchParams(location.search).get("q") ?? "";
search();
