// Users' text enters the page only as text nodes and attribute values, never as markup.
const PAGE_SIZE = 50;
const FIRST_EVIDENCE_COUNT = 3;
const MAX_BRANCHES = 10;
const MAX_TOP_ENTITIES = 20;
const ROW_HEIGHT = 38; // --row-height in page.css.
const FAN_WIDTH = 52;
const HUES = [212, 24, 140, 282, 350, 182, 48, 248, 92, 318];

const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);
const nodes = data.nodes.map(([name, type, names, mentions], id) => ({
  id, name, type, names, mentions, facts: [], spellings: [name, ...names].map(foldText),
}));
const facts = data.facts.map(([head, relation, tail, support, score, documents, evidence]) => ({
  head: nodes[head], relation, tail: nodes[tail], support, score, documents, evidence,
}));
const types = [...new Set(nodes.map((node) => node.type))].sort();
const relations = [...new Set(facts.map((fact) => fact.relation))].sort();
const hues = new Map(types.map((type, index) => [type, HUES[index % HUES.length]]));
let visibleFacts = [];
let visibleNodes = [];

function foldText(text) {
  return text.normalize("NFKD").replace(/[\p{Mn}.]/gu, "").toLowerCase();
}

function formatCount(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function setHue(element, node) {
  element.style.setProperty("--hue", hues.get(node.type));
  return element;
}

function createEntityLink(node) {
  const title = `${node.name} (${node.type})`;
  const properties = { className: "entity", href: `#${node.id}`, dir: "auto", title };
  return setHue(createElement("a", properties, node.name), node);
}

/** Return a list of the first items and a button that adds more, so that the DOM stays small. */
function createPagedList(items, createItem, className = "", firstCount = PAGE_SIZE) {
  const list = createElement("div", { className });
  const button = createElement("button", { className: "more" });
  button.onclick = () => {
    const start = list.childElementCount;
    list.append(...items.slice(start, start ? start + PAGE_SIZE : firstCount).map(createItem));
    const remainingCount = items.length - list.childElementCount;
    button.textContent = `Show more (${remainingCount.toLocaleString("en")} left)`;
    button.hidden = !remainingCount;
  };
  button.onclick();
  list.hidden = !items.length;
  return [list, button];
}

function createEvidence(fact, [index, score, headStart, headEnd, tailStart, tailEnd]) {
  const [text, source, page, offset] = data.sentences[index];
  const characters = Array.from(text); // Offsets count code points.
  const spans = [[headStart, headEnd, fact.head], [tailStart, tailEnd, fact.tail]]
    .filter(([start]) => start !== null)
    .sort(([first], [second]) => first - second);
  const quote = createElement("blockquote", { dir: "auto" });
  let position = 0;
  const readUntil = (end) => {
    const start = position;
    position = Math.max(position, end - offset);
    return characters.slice(start, position).join("");
  };
  for (const [start, end, node] of spans) {
    quote.append(readUntil(start));
    const name = readUntil(end);
    if (name) quote.append(setHue(createElement("mark", {}, name), node));
  }
  quote.append(readUntil(Infinity));
  const details = [
    page === null ? "" : ` · page ${page}`,
    ` · characters ${offset}–${offset + characters.length}`,
    score < 1 ? ` · score ${score.toFixed(2)}` : "",
  ];
  const name = createElement("bdi", {}, /^\d+$/.test(source) ? `document ${source}` : source);
  const caption = createElement("figcaption", {}, name, ...details);
  return createElement("figure", { className: "evidence" }, quote, caption);
}

function showEvidence(row, fact) {
  if (row.childElementCount > 1) return;
  const items = fact.evidence.map((entry) => createEvidence(fact, entry));
  const count = items.length;
  if (!count || (count === data.maxSentencesPerFact && count < fact.support)) {
    const note = count ? `The page holds the ${count} best sentences.` : "This fact has no offsets.";
    (items.at(-1) ?? row).append(createElement("p", { className: "note muted" }, note));
  }
  row.append(...createPagedList(items, (item) => item, "", FIRST_EVIDENCE_COUNT));
}

function createFactRow(fact) {
  const relation = createElement("span", { className: "relation" },
    createElement("bdi", {}, fact.relation), " →");
  const statistics = [formatCount(fact.support, "mention"), formatCount(fact.documents, "document")];
  if (fact.score < 1) statistics.push(`score ${fact.score.toFixed(2)}`);
  const summary = createElement("summary", {},
    createElement("span", { className: "triple" },
      createEntityLink(fact.head), relation, createEntityLink(fact.tail)),
    createElement("span", { className: "statistics muted" }, statistics.join(" · ")));
  const row = createElement("details", {}, summary);
  row.ontoggle = () => showEvidence(row, fact);
  return row;
}

function createFactList(items) {
  const [list, button] = createPagedList(items, createFactRow, "facts card");
  const openFact = (fact) => {
    const index = items.indexOf(fact);
    while (index >= list.childElementCount) button.onclick();
    const row = list.children[index];
    showEvidence(row, fact);
    row.open = true;
    return row;
  };
  if (items.length) openFact(items[0]);
  const emptyText = facts.length ? "No fact passes the filters." : "The graph has no facts.";
  return { elements: items.length ? [list, button] : [createElement("p", {}, emptyText)], openFact };
}

/** Return the curves that join the central entity to `count` rows. */
function createFan(count, isIncoming) {
  const namespace = "http://www.w3.org/2000/svg";
  const fan = document.createElementNS(namespace, "svg");
  const path = fan.appendChild(document.createElementNS(namespace, "path"));
  const [centerX, rowX] = isIncoming ? [FAN_WIDTH, 0] : [0, FAN_WIDTH];
  const [middleX, centerY] = [FAN_WIDTH / 2, (count * ROW_HEIGHT) / 2];
  const curves = Array.from({ length: count }, (_, index) => {
    const y = (index + 0.5) * ROW_HEIGHT;
    return `M${centerX} ${centerY} C${middleX} ${centerY} ${middleX} ${y} ${rowX} ${y}`;
  });
  path.setAttribute("d", curves.join(" "));
  fan.setAttribute("height", count * ROW_HEIGHT);
  return fan;
}

function createDiagram(node, openFact) {
  const createEdge = (fact) => {
    const title = `Evidence for ${fact.head.name}, ${fact.relation}, ${fact.tail.name}`;
    const onclick = () => {
      const row = openFact(fact);
      row.firstChild.focus({ preventScroll: true });
      row.scrollIntoView({ block: "start", behavior: "smooth" });
    };
    return createElement("button", { className: "edge", title, onclick },
      createElement("bdi", {}, fact.relation));
  };
  const incoming = node.facts.filter((fact) => fact.head !== node).slice(0, MAX_BRANCHES);
  const outgoing = node.facts.filter((fact) => fact.head === node).slice(0, MAX_BRANCHES);
  const diagram = createElement("div", { className: "diagram" },
    setHue(createElement("span", { className: "entity", dir: "auto" }, node.name), node));
  if (incoming.length) {
    const rows = incoming.flatMap((fact) => [createEntityLink(fact.head), createEdge(fact)]);
    const branches = createElement("div", { className: "branches incoming" }, ...rows);
    diagram.prepend(branches, createFan(incoming.length, true));
  }
  if (outgoing.length) {
    const rows = outgoing.flatMap((fact) => [createEdge(fact), createEntityLink(fact.tail)]);
    const branches = createElement("div", { className: "branches" }, ...rows);
    diagram.append(createFan(outgoing.length, false), branches);
  }
  const count = incoming.length + outgoing.length;
  const prefix = count < node.facts.length ? `The ${count} best-supported facts. ` : "";
  const caption = createElement("figcaption", {}, `${prefix}Select a relation to read its evidence.`);
  return createElement("figure", { className: "card" }, diagram, caption);
}

function createEntityView(node) {
  const { elements, openFact } = createFactList(node.facts);
  const type = setHue(createElement("bdi", { className: "type" }, node.type), node);
  const counts = `${formatCount(node.facts.length, "fact")} · ${formatCount(node.mentions, "mention")}`;
  const otherNames = node.names.filter((name) => name !== node.name)
    .flatMap((name, index) => [index ? " · " : "Also written as ", createElement("bdi", {}, name)]);
  return [
    createElement("a", { className: "back", href: "#" }, "← Overview"),
    createElement("h2", {}, createElement("bdi", {}, node.name), " ", type),
    createElement("p", { className: "muted" }, counts),
    createElement("p", { className: "muted" }, ...otherNames),
    ...(node.facts.length ? [createElement("h3", {}, "Neighbors"), createDiagram(node, openFact)] : []),
    createElement("h3", {}, "Facts and evidence"),
    ...elements,
  ];
}

function createOverview() {
  const links = visibleNodes.slice(0, MAX_TOP_ENTITIES).map(createEntityLink);
  return [
    createElement("h2", {}, "Overview"),
    createElement("h3", { hidden: !links.length }, "Most connected entities"),
    createElement("div", { className: "entities" }, ...links),
    createElement("h3", {}, "Facts by support"),
    ...createFactList(visibleFacts).elements,
  ];
}

function getSelectedNode() {
  return /^#\d+$/.test(location.hash) ? nodes[Number(location.hash.slice(1))] : undefined;
}

function renderMain() {
  const node = getSelectedNode();
  document.title = node ? `${node.name} · Knowledge graph` : "Knowledge graph";
  getElement("main").replaceChildren(...(node ? createEntityView(node) : createOverview()));
  for (const link of document.querySelectorAll(".result")) {
    link.ariaCurrent = link.hash === location.hash ? "page" : null;
  }
}

function createResult(node) {
  const names = node.names.filter((name) => name !== node.name);
  const link = createElement("a", { className: "result", href: `#${node.id}`, title: node.name },
    createElement("bdi", {}, node.name),
    createElement("span", { className: "muted" }, formatCount(node.facts.length, "fact")),
    createElement("small", {}, [node.type, ...names].join(" · ")));
  link.ariaCurrent = node === getSelectedNode() ? "page" : null;
  return setHue(link, node);
}

function renderResults() {
  const query = foldText(getElement("search").value).trim();
  const words = query.split(/\s+/);
  const type = types[getElement("type").selectedIndex - 1];
  const isMatch = (spelling) => words.every((word) => spelling.includes(word));
  const isExact = (node) => node.spellings.includes(query);
  const results = visibleNodes
    .filter((node) => (type === undefined || node.type === type) && node.spellings.some(isMatch))
    .sort((first, second) => isExact(second) - isExact(first));
  getElement("result-count").textContent =
    results.length ? formatCount(results.length, "entity", "entities") : "No entity matches.";
  getElement("results").replaceChildren(...createPagedList(results, createResult));
  getElement("results").scrollTop = 0;
}

function applyFilters() {
  const relation = relations[getElement("relation").selectedIndex - 1];
  const minScore = getElement("min-score").valueAsNumber;
  getElement("score-value").value = minScore.toFixed(2);
  visibleFacts = facts.filter(
    (fact) => fact.score >= minScore && (relation === undefined || fact.relation === relation));
  for (const node of nodes) node.facts = [];
  for (const fact of visibleFacts) {
    fact.head.facts.push(fact);
    if (fact.tail !== fact.head) fact.tail.facts.push(fact);
  }
  visibleNodes = nodes.filter((node) => node.facts.length)
    .sort((first, second) => second.facts.length - first.facts.length);
  const isPartial = visibleFacts.length < data.totalFactCount;
  const prefix = isPartial ? `${visibleFacts.length.toLocaleString("en")} of ` : "";
  getElement("summary").textContent = `${prefix}${formatCount(data.totalFactCount, "fact")} · `
    + formatCount(visibleNodes.length, "entity", "entities");
  renderResults();
  renderMain();
}

// On a narrow screen, the results replace the main view during a search.
const setSearching = (isSearching) => document.body.classList.toggle("searching", isSearching);

for (const type of types) getElement("type").add(new Option(type));
for (const relation of relations) getElement("relation").add(new Option(relation));
getElement("score-filter").hidden = facts.every((fact) => fact.score === 1);
getElement("relation").oninput = getElement("min-score").oninput = applyFilters;
getElement("search").oninput = getElement("type").oninput = () => {
  setSearching(Boolean(getElement("search").value || getElement("type").selectedIndex));
  renderResults();
};
getElement("search").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) document.querySelector(".result")?.click();
};
document.addEventListener("click", (event) => event.target.closest("a") && setSearching(false));
addEventListener("hashchange", () => {
  setSearching(false);
  renderMain();
  if (document.activeElement === document.body) getElement("main").focus({ preventScroll: true });
  getElement("main").scrollTop = 0;
  scrollTo(0, 0);
});
applyFilters();
