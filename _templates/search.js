// Search by section. SECTIONS is written by _templates/search.lua, and holds no source code.
// This replaces Sphinx's ranking of whole pages, and keeps its form, stemmer and highlighting.

const LISTS = /\/(ledger|survey|bibliography|performance)\.html/; // they repeat the chapters' words
const stemmer = new Stemmer();
const wordsOf = (text) => splitQuery(text.toLowerCase());
const stemsOf = (text) =>
  wordsOf(text)
    .filter((word) => ![...stopwords].includes(word))
    .map((word) => stemmer.stemWord(word));

// BM25 on the text, and more for words in the headings and for the query as a phrase.
function rank(query) {
  const terms = [...new Set(stemsOf(query))];
  const phrase = ` ${stemsOf(query).join(" ")} `;
  const sections = SECTIONS.map((section) => ({
    ...section,
    stems: stemsOf(section.text),
    heading: stemsOf(section.title),
    chapter: stemsOf(`${section.page} ${section.url.match(/(\w+)\.html/)[1].replaceAll("_", " ")}`),
  }));
  const matches = (stem, term) => stem === term || (term.length > 4 && stem.startsWith(term));
  const count = (stems, term) => stems.filter((stem) => matches(stem, term)).length;
  const has = (s, term) => [s.stems, s.heading, s.chapter].some((stems) => count(stems, term));
  const rarity = terms.map((term) =>
    Math.log(1 + sections.length / (1 + sections.filter((s) => has(s, term)).length)),
  );
  const usualLength = sections.reduce((sum, s) => sum + s.stems.length, 0) / sections.length;

  const score = (section) => {
    const damping = 1.2 * (0.5 + (0.5 * section.stems.length) / usualLength);
    const inHeading = ` ${section.heading.join(" ")} `;
    let total = 0;
    terms.forEach((term, place) => {
      const times = count(section.stems, term);
      const headings = Math.sign(count(section.heading, term)) + Math.sign(count(section.chapter, term));
      total += rarity[place] * ((2.2 * times) / (times + damping) + headings);
    });
    if (terms.length > 1 && `${inHeading}|  ${section.stems.join(" ")} `.includes(phrase)) total *= 1.4;
    const plainWord = section.url.includes("/api.html") && /^[A-Z][a-z]+$/.test(section.title);
    const [title, asked] = [section.title, query.trim()].map((text) => (plainWord ? text : text.toLowerCase()));
    if (title === asked) total *= 10; // "Hypercube" asks for the class, and "hypercube" does not
    if (section.title === section.page && terms.every((term) => count(section.chapter, term))) total *= 1.4;
    if (LISTS.test(section.url)) total *= 0.3;
    return section.url.includes("/api.html") ? total * 0.5 : total;
  };
  return sections
    .filter((section) => section.text.trim() && terms.length && terms.every((term) => has(section, term)))
    .map((section) => [score(section), section])
    .sort((a, b) => b[0] - a[0])
    .map(([, section]) => section);
}

function excerpt(text, terms) {
  const places = terms.map((term) => text.toLowerCase().indexOf(term)).filter((place) => place >= 0);
  const start = text.lastIndexOf(" ", Math.max(0, (places[0] ?? 0) - 80)) + 1;
  const end = text.indexOf(" ", start + 240);
  return `${start > 1 ? "… " : ""}${end < 0 ? text.slice(start) : `${text.slice(start, end)} …`}`;
}

Search.query = (query) => {
  const found = rank(query);
  // A stem such as "noisi" is not how its word is spelled.
  const terms = wordsOf(query)
    .filter((word) => stemsOf(word).length)
    .map((word) => (word.startsWith(stemsOf(word)[0]) ? stemsOf(word)[0] : word));
  localStorage.setItem("sphinx_highlight_terms", terms.join(" "));
  for (const section of found.slice(0, 40)) {
    const item = Search.output.appendChild(document.createElement("li"));
    const link = item.appendChild(document.createElement("a"));
    const context = item.appendChild(document.createElement("p"));
    link.href = section.url;
    link.textContent = section.title === section.page ? section.page : `${section.page} › ${section.title}`;
    context.className = "context";
    context.textContent = excerpt(section.text, terms);
    for (const term of terms) _highlightText(item, term, "highlighted");
  }
  Search.stopPulse();
  Search.title.textContent = "Search results";
  Search.status.textContent = found.length
    ? `${found.length} found${found.length > 40 ? "; these are the best 40" : ""}.`
    : "No section has all of these words.";
};
