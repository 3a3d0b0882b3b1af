// Drives the pages of script_page_test.c.

const card = (name) => all("article").find((each) => each.querySelector("h3").textContent === name);
const rowsOf = (name) =>
  all("tbody tr", card(name)).map((row) => texts("td", row).join("|").slice(0, -1));
const sortBy = (name, title) =>
  all("th button", card(name))
    .find((each) => each.textContent === title)
    .click();

function pointAt(canvas, x, y) {
  const { left, top } = canvas.getBoundingClientRect();
  canvas.dispatchEvent(new MouseEvent("mousemove", { clientX: left + x, clientY: top + y }));
  return texts("footer")[0].replace(/until [\d:.]+ {2}. {2}/, "");
}

function tablesAndText() {
  say(...texts("h3"), document.images.length);
  say(...rowsOf("@m"));
  for (const title of ["Value", "Key 2", "Key 2"]) {
    sortBy("@m", title);
    say(...rowsOf("@m").map((row) => row.split("|")[1]));
  }
  say(...texts(".figure"), ...rowsOf("@s"), all("canvas", card("@t")).length);
  say(texts("pre", card("Output"))[0]);
  type("^b");
  say(...rowsOf("@m"), ...texts(".heading span", card("@m")), ...texts("pre", card("Output")));
}

function columnTitles() {
  for (const name of ["@h", "@m", "@r"]) say(...texts("th button", card(name)).slice(0, 4));
  say(...rowsOf("@r"));
}

function histogramsOverTime() {
  for (const name of ["@cleared", "@kept"]) {
    say(...texts("figcaption span", card(name)));
    const heat = all("canvas", card(name))[1],
      bottom = heat.clientHeight - 25;
    say(pointAt(heat, 70, bottom), "/", pointAt(heat, 230, bottom), "/", pointAt(heat, 230, 22));
    choose(card(name).querySelector("select"), 2);
    say(texts("figcaption span", card(name))[0], all("option", card(name)).length);
  }
  say(...rowsOf("@linear"), "/", ...rowsOf("@calls"));
  sortBy("@linear", "p50");
  say(...texts("figcaption b", card("@linear")));
}

function stacksAndLosses() {
  const frame = document.querySelector("iframe").contentWindow,
    search = frame.document.getElementById("search");
  search.value = "^getppid$";
  search.dispatchEvent(new Event("input"));
  say(...texts("#matched", frame.document), frame.document.images.length);
  press("d");
  say(frame.document.documentElement.classList.contains("dark"));
  say(...texts(".loss"));
  say(texts("pre", card("Warnings"))[0].includes("careful"));
}

function twoSections() {
  say(document.title, ...texts("h2"), ...texts(".figure"), ...texts(".loss"));
}
