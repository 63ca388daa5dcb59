// What the page shows, and how keys and clicks change that. The address keeps it, so that a view can be passed on.

const state = {
  function: 0,
  target: 0,
  stage: "optimized",
  /** A rewrite within the stage, or null for the stage as a whole. */
  step: null,
  tab: "graph",
  selection: null,
};
let data = null;
let viewports = [];
let matches = [];
let match = -1;

const framesOf = (target = state.target) => data.targets[target]?.frames ?? [];
const frameAt = (stage, target) => framesOf(target).find((frame) => frame.stage === stage);
const shownFrame = () => (state.step === null ? frameAt(state.stage) : frameAt(state.stage).steps[state.step]);
const selectables = (root = document) => [...root.querySelectorAll(".selectable")];

function press(buttons, isPressed) {
  [...buttons].forEach((button, nth) => button.setAttribute("aria-pressed", isPressed(button, nth)));
}

function showFunction(number, target = state.target) {
  if (!index.functions[number] || target >= index.targets.length) return;
  const isNew = number !== state.function || !data;
  if (isNew) {
    data = loadFunction(number);
    state.selection = null;
    viewports.forEach((viewport) => (viewport.isFitted = true));
    fillDecisions(data);
    fillAssemblies(data);
  }
  Object.assign(state, { function: number, target });
  byId("functions").selectedIndex = number;
  press(byId("targets").children, (_, nth) => nth === target);
  const first = fillSource(index.functions[number], data, target);
  if (first && isNew) byId("source").scrollTop += first.getBoundingClientRect().top - byId("source").getBoundingClientRect().top - 32;
  const button = ({ stage, about, idle, summary, steps }) => {
    const count = steps.length > 1 && html("small", {}, steps.length);
    const chip = html("button", { title: `${about}: ${summary}`, "data-stage": stage, ...classes(idle && "idle") }, stage, count);
    return Object.assign(chip, { onclick: () => showStage(stage) });
  };
  byId("stages").replaceChildren(...framesOf().map(button));
  showStage(frameAt(state.stage) ? state.stage : (framesOf().at(-1)?.stage ?? state.stage));
}

/** For each picture of the present tab: its target, its frame and its caption. */
function wantedPictures() {
  const { target, stage, tab } = state;
  if (tab === "jumps") {
    const sides = [["flow", "the source's jumps"], ["reconstructed", "the reconstructed jumps"]];
    return sides.map(([stage, caption]) => [target, frameAt(stage) && { ...frameAt(stage), marks: {} }, caption]);
  }
  if (tab === "all") return index.targets.map((name, target) => [target, frameAt(stage, target), `${name}, ${stage}`]);
  const caption = state.step === null ? `${stage}: ${frameAt(stage)?.about ?? ""}` : `${stage}: after ${shownFrame().rule}`;
  return tab === "graph" ? [[target, shownFrame(), caption]] : [];
}

function showStage(stage, step = null, tab = state.tab === "jumps" && stage !== state.stage ? "graph" : state.tab) {
  Object.assign(state, { stage, step, tab: tab === "all" && step !== null ? "graph" : tab });
  press(byId("stages").children, (button) => button.dataset.stage === stage);
  press(byId("tabs").children, (button) => button.dataset.tab === state.tab);
  const [steps, wanted] = [frameAt(stage)?.steps ?? [], wantedPictures()];
  byId("stepper").hidden = !framesOf().some((frame) => frame.steps.length);
  const whole = `${steps.length || "no"} ${steps.length === 1 ? "rewrite" : "rewrites"}`;
  byId("step").textContent = step === null ? whole : `${step + 1} of ${steps.length}: ${steps[step].rule}`;

  [byId("pictures").hidden, byId("text").hidden] = [state.tab === "text", state.tab !== "text"];
  document.querySelector("main").classList.toggle("several", wanted.length > 1);
  if (viewports.length !== wanted.length) {
    viewports = wanted.map(() => new Viewport());
    byId("pictures").replaceChildren(...viewports.map((viewport) => viewport.element));
  }
  wanted.forEach(([target, frame, caption], nth) => viewports[nth].show(data, target, frame, caption, whyAbsent(data, target)));
  fillText(data, state.target, state.tab === "text" ? shownFrame() : null);
  fillChanges(data, state.target, shownFrame());
  light();
  search();
  remember();
}

const showTab = (tab) => showStage(state.stage, tab === "all" || tab === "jumps" ? null : state.step, tab);

function moveStage(direction, skipsIdle) {
  const frames = direction > 0 ? framesOf() : framesOf().toReversed();
  const later = frames.slice(frames.findIndex((frame) => frame.stage === state.stage) + 1);
  const next = later.find((frame) => !(skipsIdle && frame.idle));
  if (next) showStage(next.stage);
}

/** Goes through the rewrites of all stages. From a stage as a whole, forwards begins at its first. */
function moveStep(direction) {
  const here = framesOf().findIndex((frame) => frame.stage === state.stage);
  const all = framesOf().flatMap(({ stage, steps }, position) => steps.map((_, step) => ({ stage, step, position })));
  const order = (it) => it.position - here || it.step - (state.step ?? -0.5);
  const next = direction > 0 ? all.find((it) => order(it) > 0) : all.findLast((it) => order(it) < 0);
  if (next) showStage(next.stage, next.step, state.tab === "text" ? "text" : "graph");
}

/** What is on the selection's line lights up, and what belongs to its very node stands out. */
function light() {
  const chosen = state.selection;
  const isNode = (node, target) => chosen?.node != null && node === chosen.node && target === chosen.target;
  for (const element of selectables()) {
    const { file, line, last, node, target } = meanings.get(element);
    const isOnLine = chosen?.line > 0 && file === chosen.file && line <= chosen.line && chosen.line <= (last || line);
    element.classList.toggle("lit", isOnLine);
    element.classList.toggle("selected", isNode(node, target) || meanings.get(element) === chosen);
  }
  for (const { element, nodes, target } of viewports.flatMap((viewport) => viewport.edges)) {
    element.classList.toggle("selected", nodes.some((node) => isNode(node, target)));
  }
}

function reveal(element) {
  const viewport = viewports.find((it) => it.element.contains(element));
  if (viewport) viewport.reveal(element);
  else scrollWithin(element.closest(".listing, #decisions"), element);
}

/** Selects what an element stands for, and brings that into sight in each other pane. */
function select(element) {
  state.selection = element && meanings.get(element);
  light();
  for (const pane of document.querySelectorAll(".listing, #decisions, .viewport")) {
    const first = pane.querySelector(".selectable.selected") ?? pane.querySelector(".lit");
    if (first && !pane.contains(element)) reveal(first);
  }
  remember();
}

function click(element) {
  const { file, line, key, look, isSource, isOwn, target } = element ? meanings.get(element) : {};
  const find = (pane, test) => selectables(byId(pane)).find((it) => test(meanings.get(it)));
  const owner = isSource && !isOwn ? index.functions.findIndex((it) => it.file === file && it.first <= line && line <= it.last) : -1;
  if (owner >= 0) {
    const scrolled = byId("source").scrollTop;
    showFunction(owner);
    byId("source").scrollTop = scrolled;
    element = find("source", (it) => it.file === file && it.line === line);
  } else if (look === "folded") {
    if (state.tab === "jumps") state.stage = viewports[0].element.contains(element) ? "flow" : "reconstructed";
    if (target !== state.target) showFunction(state.function, target);
    showTab("text");
    const isChosen = (it) => it.file === state.selection.file && it.line === state.selection.line;
    element = (element.classList.contains("lit") && find("text", isChosen)) || find("text", (it) => it.key === key);
    if (element) reveal(element);
  }
  select(element);
}

/** Matches in the middle come first, then those in the source and the assembly. */
function search() {
  const wanted = byId("search").value.toLowerCase();
  matches.forEach((element) => element.classList.remove("found"));
  const all = wanted ? ["middle", "source", "assemblies"].flatMap((pane) => selectables(byId(pane))) : [];
  matches = all.filter((element) => meanings.get(element).text.toLowerCase().includes(wanted));
  matches.forEach((element) => element.classList.add("found"));
  match = -1;
  byId("found").textContent = wanted ? `${matches.length} found` : "";
}

function nextMatch(direction) {
  if (!matches.length) return;
  match = (Math.max(match, direction < 0 ? 0 : -1) + direction + matches.length) % matches.length;
  byId("found").textContent = `${match + 1} of ${matches.length}`;
  reveal(matches[match]);
  select(matches[match]);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function remember() {
  const { stage, step, tab } = state;
  const view = { function: index.functions[state.function].name, target: index.targets[state.target], stage, tab };
  if (step !== null) view.step = step + 1;
  if (state.selection?.line && state.selection.file === index.functions[state.function].file) view.line = state.selection.line;
  history.replaceState(null, "", `#${new URLSearchParams(view)}`);
}

function recall() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const known = (position) => Math.max(0, position);
  state.stage = asked.get("stage") ?? "optimized";
  state.tab = ["text", "jumps", "all"].find((tab) => tab === asked.get("tab")) ?? "graph";
  const number = index.functions.findIndex((it) => it.name === asked.get("function"));
  showFunction(known(number), known(index.targets.indexOf(asked.get("target"))));
  const step = Number(asked.get("step")) - 1;
  if (frameAt(state.stage)?.steps[step]) showStage(state.stage, step);
  const isAsked = ({ file, line }) => file === index.functions[state.function].file && line === Number(asked.get("line"));
  select(selectables(byId("source")).find((row) => isAsked(meanings.get(row))));
}

const KEYS = {
  ArrowLeft: (event) => moveStage(-1, event.shiftKey),
  ArrowRight: (event) => moveStage(1, event.shiftKey),
  ArrowUp: () => moveStep(-1),
  ArrowDown: () => moveStep(1),
  g: () => showTab("graph"),
  t: () => showTab("text"),
  j: () => showTab("jumps"),
  a: () => showTab("all"),
  n: () => showFunction(state.function + 1),
  p: () => showFunction(state.function - 1),
  "+": () => viewports.forEach((viewport) => viewport.zoom(1.3)),
  "=": () => KEYS["+"](),
  "-": () => viewports.forEach((viewport) => viewport.zoom(1 / 1.3)),
  0: () => viewports.forEach((viewport) => viewport.fit()),
  "/": () => (byId("search").focus(), byId("search").select()),
  w: () => document.querySelector("main").classList.toggle("wide"),
  d: switchTheme,
  "?": () => byId("help").showModal(),
  Escape: () => select(null),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("help").open || event.target === byId("functions")) return;
  if (event.target === byId("search")) {
    if (event.key === "Enter") nextMatch(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") byId("search").blur();
    return;
  }
  const act = /^[1-9]$/.test(event.key) ? () => showFunction(state.function, event.key - 1) : KEYS[event.key];
  if (!act) return;
  event.preventDefault();
  act(event);
}

function listenToSplitter(splitter) {
  const side = splitter.dataset.resizes;
  splitter.onpointerdown = (event) => splitter.setPointerCapture(event.pointerId);
  splitter.onpointermove = (event) => {
    if (!splitter.hasPointerCapture(event.pointerId)) return;
    byId(side).style.width = `${side === "left" ? event.clientX : innerWidth - event.clientX}px`;
  };
}

function start() {
  document.title = `${index.title} · weir`;
  byId("title").textContent = index.title;
  document.documentElement.style.setProperty("--targets", index.targets.length);
  index.functions.forEach(({ name }) => byId("functions").append(html("option", {}, name)));
  byId("functions").onchange = ({ target }) => (target.blur(), showFunction(target.selectedIndex));
  index.targets.forEach((name, target) => {
    const button = html("button", { title: `Target (${target + 1})` }, name);
    byId("targets").append(Object.assign(button, { onclick: () => showFunction(state.function, target) }));
  });
  for (const button of byId("tabs").children) button.onclick = () => showTab(button.dataset.tab);
  byId("tabs").lastElementChild.hidden = index.targets.length < 2;
  [byId("earlier").onclick, byId("later").onclick] = [KEYS.ArrowUp, KEYS.ArrowDown];
  [byId("theme").onclick, byId("ask").onclick, byId("search").oninput] = [switchTheme, KEYS["?"], search];
  document.querySelectorAll(".splitter").forEach(listenToSplitter);
  document.querySelector("main").onclick = ({ target }) => {
    if (target.closest(".selectable, svg")) click(target.closest(".selectable"));
  };
  addEventListener("keydown", onKey);
  addEventListener("hashchange", recall);
  recall();
}

start();
