// The look of the PDF. pdf.lua appends the pages.

#let horizontalrule = line(length: 100%, stroke: 0.4pt)
#let divider = () => horizontalrule

// What is short stays on one page. What is taller breaks or floats, so that it leaves no large gap.
#let taller(body, limit) = measure(body, width: 16.6cm).height > limit

#let boxed(body) = context block(
  breakable: taller(body, 6cm),
  width: 100%, inset: 8pt, fill: luma(248), stroke: (left: 1.5pt + luma(120)), body,
)

#let legend(body) = block(sticky: true, below: 0.6em, {
  set par(justify: false)
  text(size: 0.9em, body)
})

#let tabled(body) = context block(breakable: taller(body, 6cm), above: 1.4em, below: 1.4em, body)

// A figure or a table with a caption. A chapter's first never floats: it could pass the title.
#let opening = state("opening", false)
#let numbered(body) = context {
  let long = taller(body, 24cm)
  let whole = block(breakable: long, width: 100%, above: 1.4em, below: 1.4em, align(left, body))
  let floats = taller(body, 10.5cm) and not long and not opening.get()
  if floats { place(auto, float: true, whole) } else { whole }
  opening.update(false)
}

#let picture(file, pixels, caption) = numbered({
  align(center, image(file, width: calc.min(100, pixels / 8) * 1%))
  text(size: 0.9em, caption)
})

#let reference(body) = par(justify: false, hanging-indent: 1.5em, body)

// A chapter starts a page, unless that would leave the page before it nearly empty.
#let chapter(title) = {
  place.flush()
  opening.update(true)
  block(height: 15cm, breakable: false, above: 1.6cm, below: 0pt)
  v(-15cm)
  block(
    sticky: true, above: 0pt, below: 1.2em, width: 100%, inset: (top: 10pt), stroke: (top: 1pt),
    text(size: 1.25em, title),
  )
}

#let book(title: "", body) = {
  set document(title: title)
  set page(paper: "a4", margin: (x: 2.2cm, y: 2.4cm))
  set text(size: 10.5pt, lang: "en")
  set par(justify: true)
  set table(inset: 4pt, stroke: (x, y) => (bottom: if y == 0 { 0.7pt } else { 0.3pt + luma(190) }))
  show table: set text(size: 0.85em)
  show table: set par(justify: false)
  set table.cell(breakable: false)
  show table.cell.where(y: 0): set text(weight: "bold")
  show figure: set block(breakable: true)
  show terms: list => for item in list.children { // a term stays with its description
    set par(justify: false)
    block(sticky: true, below: 0.9em, par(hanging-indent: 2em, strong(item.term)))
    pad(left: 2em, item.description)
  }
  show link: set text(fill: rgb("#00538a"))
  show raw.where(block: true): set text(size: 7.4pt) // a line of 100 characters fits
  show raw.where(block: true): set par(justify: false)
  show raw.where(block: true): set block(inset: (left: 5pt, y: 2pt), stroke: (left: luma(210)))
  show raw.where(block: true): it => context block(breakable: taller(it, 4cm), it)
  show heading: set block(above: 1.5em, below: 0.9em)
  show heading.where(level: 1): chapter

  v(4cm)
  align(center, text(size: 24pt, weight: "bold", title))
  v(2cm)
  outline(depth: 1, title: none)
  set page(numbering: "1")
  body
}
