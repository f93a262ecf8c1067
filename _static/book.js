// Sliders, cues for what scrolls, and printing. Without this file every page still reads.

function prepareFigures(article) {
  // A figure's image gets a box of its own, so that it can scroll without its caption.
  for (const image of article.querySelectorAll("figure img")) {
    const picture = document.createElement("div");
    picture.className = "picture";
    (image.closest("a") ?? image).replaceWith(picture);
    picture.append(image);
  }

  for (const slider of article.querySelectorAll(".slider")) {
    const figure = slider.closest("figure");
    const [image, input, output] = ["img", "input", "output"].map((tag) => figure.querySelector(tag));
    const frames = [...slider.querySelectorAll("a.frame")];
    const files = figure.querySelectorAll('.files a:is([href$=".png"], [href$=".svg"])');
    const description = image.alt;
    const show = () => {
      const frame = frames[input.value];
      image.src = frame.href;
      image.alt = `${description} Shown: ${frame.textContent}.`;
      output.textContent = frame.textContent;
      input.setAttribute("aria-valuetext", frame.textContent);
      for (const file of files) file.href = frame.href.replace(/\.png$/, file.href.slice(-4));
    };
    for (const frame of frames) new Image().src = frame.href;
    figure.querySelector(".picture").after(slider);
    figure.querySelector(".legend").remove();
    input.hidden = false;
    input.addEventListener("input", show);
    show();
  }
}

// A line may break on either side of a formula, and would part it from its bracket or full stop.
function preparePunctuation(article) {
  for (const formula of article.querySelectorAll("span.math")) {
    const cut = (node, pattern) => {
      const marks = (node instanceof Text && node.data.match(pattern)?.[0]) || "";
      if (marks) node.data = node.data.replace(pattern, "");
      return marks;
    };
    const before = cut(formula.previousSibling, /[(“]+$/);
    const after = cut(formula.nextSibling, /^(th|-)?[.,;:?)”]*/);
    if (!before && !after) continue;
    const pair = document.createElement("span");
    pair.className = "punctuated";
    formula.replaceWith(pair);
    pair.append(before, formula, after);
  }
}

function prepareCues(article) {
  const cues = new Map();

  function cueWhatScrolls() {
    // A formula in a sentence scrolls only if it is longer than the line.
    for (const formula of article.querySelectorAll("span.math")) {
      const line = formula.closest("p, li, dd, td, th, div").clientWidth;
      const long = line > 0 && formula.querySelector("mjx-math")?.offsetWidth > line;
      formula.style.overflow = long ? "auto hidden" : "";
    }
    const boxes = ".picture, .pst-scrollable-table-container, pre, .math, .output";
    for (const box of article.querySelectorAll(boxes)) {
      const scrolls =
        box.scrollWidth > box.clientWidth + 2 && /auto|scroll/.test(getComputedStyle(box).overflowX);
      if (scrolls && !cues.has(box)) {
        const cue = document.createElement("span");
        cue.className = "scroll-cue";
        cue.textContent = "Scroll sideways for the rest →";
        (box.closest("div.highlight") ?? box).before(cue);
        box.tabIndex = 0;
        cues.set(box, cue);
      } else if (!scrolls && cues.has(box)) {
        cues.get(box).remove();
        cues.delete(box);
      }
    }
  }

  // The article changes size when images load, formulas are set, folds open or the screen turns.
  new ResizeObserver(() => requestAnimationFrame(cueWhatScrolls)).observe(article);
  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    cueWhatScrolls();
  });
}

function preparePrinting(article) {
  let restoreScreen = () => {};
  addEventListener("beforeprint", () => {
    const theme = document.documentElement.dataset.theme;
    const folded = article.querySelectorAll("details:not([open], .reproduce, .above-input)");
    document.documentElement.dataset.theme = "light";
    for (const solution of folded) solution.open = true;
    restoreScreen = () => {
      document.documentElement.dataset.theme = theme;
      for (const solution of folded) solution.open = false;
    };
  });
  addEventListener("afterprint", () => restoreScreen());
}

// Sphinx marks the words searched for only on pages without its search script, and the theme loads
// that everywhere. Formulas are set first, since a mark inside TeX would break it.
addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  if (!document.getElementById("search-results")) SphinxHighlight.highlightSearchWords();
});

addEventListener("DOMContentLoaded", () => {
  const article = document.querySelector("article.bd-article");
  const steps = [prepareFigures, preparePunctuation, prepareCues, preparePrinting];
  if (article) for (const prepare of steps) prepare(article);
});
