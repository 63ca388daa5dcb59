// Fills the panes that are text: the source, the conditionals, a stage's lines, its changes, and the assembly.

const index = JSON.parse(byId("index").textContent);
const SIGNS = { added: "+", changed: "~", moved: ">", removed: "−" };

/** A function's data, with its lines as objects. */
function loadFunction(number) {
  const data = JSON.parse(byId(`function-${number}`).textContent);
  data.lines = data.lines.map(([text, look, isAuxiliary, file, line, last, node, key]) => {
    return { text, look, isAuxiliary, file, line, last, node, key };
  });
  return data;
}

function sourceText(file, line) {
  return index.files[file]?.lines.find(([number]) => number === line)?.[1] ?? "";
}

/** The function's own file comes first; then those that it has lines from. */
function fillSource(heading, data, target) {
  const used = new Set(data.lines.filter((it) => it.line).map((it) => `${it.file}:${it.line}`));
  const files = new Set([heading.file, ...data.lines.filter((it) => it.line).map((it) => it.file)]);
  const forms = Map.groupBy(data.targets[target]?.decisions ?? [], (it) => `${it.file}:${it.line}`);
  const rows = [];
  for (const file of [...files].filter((file) => index.files[file])) {
    const { name, lines } = index.files[file];
    if (files.size > 1 || !lines.length) rows.push(note(lines.length ? name : `${name} could not be read.`));
    lines.forEach(([line, text], nth) => {
      if (nth && lines[nth - 1][0] !== line - 1) rows.push(html("div", classes("faint"), "   ⋯"));
      const isOwn = used.has(`${file}:${line}`) || (file === heading.file && line >= heading.first && line <= heading.last);
      const chosen = new Set(forms.get(`${file}:${line}`)?.map((it) => it.chosen));
      const badges = [...chosen].map((form) => html("span", classes("badge", form), form));
      const row = html("div", classes("row", !isOwn && "elsewhere"), html("span", classes("gutter"), line), text, " ", ...badges);
      rows.push(meaning(row, { file, line, text, isSource: true, isOwn }));
    });
  }
  fillListing(byId("source"), rows.length ? rows : [note("The input names no source.")]);
  return rows.find((row) => meanings.get(row)?.file === heading.file && meanings.get(row).line === heading.first);
}

/** A table for one conditional: a row for each form, and a column for each target. */
function decisionCard(columns, count) {
  const { file, line, column } = columns.find(Boolean);
  const forms = new Set(columns.flatMap((it) => (it ? [...it.forms.map(([form]) => form), it.chosen] : [])));
  const price = (decision, form) => {
    const [, cycles, bytes] = decision?.forms.find(([name]) => name === form) ?? [];
    const isWinner = decision?.chosen === form;
    const text = cycles ? `${cycles} cycles, ${bytes} B` : isWinner ? "chosen" : "–";
    return html("td", classes(isWinner && "winner"), text);
  };
  const isMany = columns.length > 1;
  const head = isMany && html("tr", {}, html("th"), ...index.targets.map((name) => html("th", {}, name)));
  const rows = [...forms].map((form) => html("tr", {}, html("th", {}, form), ...columns.map((it) => price(it, form))));
  const reasons = [...Map.groupBy(columns.filter(Boolean), (it) => it.reason)].map(([reason, sharing], _, all) => {
    const names = sharing.map((it) => index.targets[it.target]).join(", ");
    return html("div", classes("faint"), all.length > 1 && `${names}: `, reason);
  });
  const title = html("code", {}, html("b", {}, `${line}:${column} `, count > 1 && `×${count} `), sourceText(file, line).trim());
  const card = html("div", classes("decision"), title, html("table", {}, head, ...rows), ...reasons);
  return meaning(card, { file, line });
}

/** Inlining and rotation may leave several conditionals at one place. */
function fillDecisions(data) {
  const all = data.targets.flatMap((it, target) => it?.decisions.map((decision) => ({ ...decision, target })) ?? []);
  all.sort((a, b) => a.file - b.file || a.line - b.line || a.column - b.column);
  const cards = [];
  for (const here of Map.groupBy(all, (it) => `${it.file}:${it.line}:${it.column}`).values()) {
    const columns = index.targets.map((_, target) => here.filter((it) => it.target === target));
    const copies = Array.from({ length: Math.max(...columns.map((it) => it.length)) }, (_, nth) => columns.map((it) => it[nth]));
    for (const alike of Map.groupBy(copies, (it) => JSON.stringify(it)).values()) cards.push(decisionCard(alike[0], alike.length));
  }
  fillListing(byId("decisions"), cards.length ? cards : [note("No conditional is left to decide.")]);
}

function listedRow(line, target, gutter, text, [mark, rules, was] = []) {
  const row = html(
    "div",
    classes("row", line.look === "block" && "block", line.isAuxiliary && "auxiliary", mark),
    gutter && html("span", classes("gutter"), gutter),
    text,
    mark && html("span", classes("aside"), rules),
    was && html("div", classes("faint"), html("span", classes("gutter"), "was"), was),
  );
  return meaning(row, { ...line, target });
}

function fillText(data, target, frame) {
  const row = (number, position) => {
    const [line, change] = [data.lines[number], frame.changes[position]];
    return listedRow(line, target, `${line.line || ""} ${SIGNS[change?.[0]] ?? " "}`, line.text, change);
  };
  fillListing(byId("text"), frame?.rows.map(row) ?? []);
}

/** The changes stand under the rules that made them. */
function fillChanges(data, target, frame) {
  const changes = Object.entries(frame?.changes ?? {}).map(([position, change]) => [data.lines[frame.rows[position]], change]);
  const rows = [];
  for (const [rules, group] of Map.groupBy(changes.filter(([line]) => line.look !== "arm"), ([, change]) => change[1])) {
    rows.push(html("div", {}, html("b", {}, ` ${rules}`)));
    for (const [line, [mark, , was]] of group) rows.push(listedRow(line, target, SIGNS[mark], line.text.trim(), [mark, "", was]));
  }
  fillListing(byId("changes"), rows);
  const part = (text) => html("span", classes("key", text.split(" ")[1] in SIGNS && text.split(" ")[1]), text);
  byId("summary").replaceChildren(...(frame?.summary.split(", ").map(part) ?? []));
}

function fillAssemblies(data) {
  const section = (name, target) => {
    const [listing, lines] = [html("div", classes("listing assembly")), data.targets[target]?.assembly ?? []];
    const rows = lines.map((number) => listedRow(data.lines[number], target, "", data.lines[number].text));
    fillListing(listing, rows.length ? rows : [note(whyAbsent(data, target))]);
    return html("section", {}, html("h2", {}, "Assembly", html("span", {}, name)), listing);
  };
  byId("assemblies").replaceChildren(...index.targets.map(section));
}

/** Why a function has not come to a stage. */
function whyAbsent(data, target) {
  const stages = data.targets[target]?.frames.map((frame) => frame.stage);
  if (!stages) return "The function is not defined for this target.";
  if (!stages.includes("optimized")) return "The function is gone: nothing calls it, or each call was inlined.";
  return stages.includes("allocated") ? "The input is a graph, which has no jumps." : "This machine has no back end.";
}
