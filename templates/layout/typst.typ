<# Typst, and through it PDF and slides. Widths are in ems, and a line is 41.2 of them. #>
<% macro formula(source) %>
<% set has_frame = ("blank(" in source or "framed(" in source) and source | length < 400 %><# its line needs its full height #>
<<- ("#tall-maths($%s$);" if has_frame else "#box($%s$);" if 6 < source | length < 30 and "frac" not in source else "$%s$") % source.strip() >><% endmacro %>
<% macro entry(source) %>
<<- "#tall-maths($display(%s)$);" % source if "frac(" in source or "mat(" in source or "blank(" in source else formula(source) >><% endmacro %>
<% macro unseen(digits) %>#hide(text(<< digits | string >>));<% endmacro %>
<% macro strong(text) %>#strong[<< text >>];<% endmacro %>
<% macro emphasis(text) %>#emph[<< text >>];<% endmacro %>
<% macro typed(text, fence="") %>#raw(<< text | string >>);<% endmacro %>
<% macro link(text, target) %>#link(<< target | string >>)[<< text >>];<% endmacro %>
<% macro line_break() %>#linebreak();<% endmacro %>

<% macro definitions() %>
#let accent-colour = rgb("#08387f")
#let highest = << "19em" if slides else "50em" >>
#let tall-maths(body) = box({
  set text(top-edge: "bounds", bottom-edge: "bounds")
  set par(leading: 0pt)
  body
})
#let framed(body, ..frame) = box(stroke: 0.5pt, inset: 0.3em, ..frame, tall-maths($display(#body)$))
#let changed(body) = framed(text(fill: accent-colour, body),
  stroke: none, fill: rgb("#d9e8f7"), radius: 0.15em, inset: (x: 0.06em), outset: (x: 0.02em, y: 0.16em))
#let blank(ems) = box(width: (ems + 1) * 1em, height: 2.1em, baseline: 0.8em, stroke: 0.5pt + luma(40%))
#let tall(bracket) = math.stretch(bracket, size: 1.9em)
#let scale-for(size, room) = calc.min(
  1, room.to-absolute() / (size.width + 0.1pt), highest.to-absolute() / (size.height + 0.1pt))
#let scaled(body, ratio) = if ratio < 1 { text(size: ratio * 1em, body) } else { body }
// One line of a chain: the maths, then its reason at the tab, beside it or under it, then its number.
// Measuring is a third of the compilation, so a caller that knows `size`, that of `maths`, passes it.
#let explained(maths, reason, number, tab, reasons, size: none, ..style) = block(
  breakable: false, width: 100%, ..style,
  layout(area => {
<% if fits_host %>
    let (tab, reasons) = (tab, reasons).map(width => width / << page_width >>em * area.width)
<% endif %>
    set par(justify: false)
    let size = if size == none { measure(maths) } else { size }
    let ratio = scale-for(size, area.width - if number == none { 0.1em } else { 2.6em })
    let note = block(width: reasons, text(size: 0.84em, fill: luma(28%), { set par(leading: 0.45em); reason }))
    let beside = reason != none and ratio * size.width + 0.6em.to-absolute() < tab.to-absolute()
    box(scaled(maths, ratio))
    if beside {
      h(tab - ratio * size.width)
      box(baseline: (at: top, shift: -0.58em), note)
    }
    if number != none { h(1fr); [(#number)] }
    if reason != none and not beside { block(above: 0.5em, pad(left: tab, note)) }
  }),
)
// Each line is a block of the page, so that the last can stay with what follows it.
#let chain(tab, reasons, ..lines) = context {
  let (lines, em) = (lines.pos(), 1em.to-absolute())
  let last = lines.len() - 1
  let left-widths = lines.map(line => measure(tall-maths(line.left)).width)
  let sign-offset = 1.5 * em + calc.max(..left-widths)
  for (k, line) in lines.enumerate() {
    let maths = { h((sign-offset - left-widths.at(k)) / em * 1em); tall-maths(line.left); tall-maths(line.right) }
    let (width, height) = measure(tall-maths(line.right))
    let is-lonely = k in (0, last - 1) and k < last and not line.tall // at the foot or the head of a page
    explained(maths, line.reason, line.number, tab, reasons, sticky: line.broken or is-lonely,
      size: if not line.tall { (width: sign-offset + width, height: height) },
      above: if k == 0 { 1.3em } else { 0.85em }, below: if k == last { 1.3em } else { 0.85em })
  }
}
#let result(tab, reasons, reason, number, body) = explained({
  h(1.5em)
  let body = math.equation(block: true, numbering: none, body)
  box(stroke: 0.7pt + accent-colour, radius: 0.15em, inset: (x: 0.7em, y: 0.6em), baseline: (at: horizon, shift: -0.25em), body)
}, reason, number, tab, reasons, spacing: 1.3em)
<%- endmacro %>

<# A fragment continues its host's counters. The renderer makes the prefix of its labels unique. #>
<% macro label(kind, number) %>#host-number("<< kind >>", label("lsqwork:<< kind >>-<< number >>"));<% endmacro %>
<% macro reference(kind, number) %>LSQ<< kind >><< number >>QSL<% endmacro %>
<% macro figure_label(number) %><< label("figure", number) >><% endmacro %>
<% macro equation_number(number) %>
<<- "none" if not number else "[%s%s]" % (label("equation", number), reference("equation", number)) if fits_host else "[%s]" % number >><% endmacro %>
<% macro host_definitions() %>
#let host-counters = (equation: counter(math.equation), figure: counter(figure.where(kind: image)))
#let host-number(kind, name) = { host-counters.at(kind).step(); [#metadata(none)#name] }
// A rule, since a reference can be inside a string.
#show regex("LSQ(equation|figure)\d+QSL"): it => context {
  let (kind, number) = it.text.match(regex("([a-z]+)(\d+)")).captures
  str(host-counters.at(kind).at(label("lsqwork:" + kind + "-" + number)).first())
}
// Headings start one level below the host's current one.
#let host-heading(depth, title) = context {
  let levels = query(selector(heading).before(here())).filter(it => it.at("label", default: none) != <lsqwork-heading>)
  [#heading(level: depth + if levels == () { 0 } else { levels.last().level }, title)<lsqwork-heading>]
}
<%- endmacro %>

<% macro page(title, bare_title, byline, body) %>
<< definitions() >>
<% if fits_host %>
<< host_definitions() >>
<% endif %>
<% if not fragment %>
#let circled = (name: "IPAexGothic", covers: regex("[①-⓿]")) // those of the Latin font overlap their neighbours
#set document(title: << bare_title | string >>, date: datetime(year: 1970, month: 1, day: 1))
#set text(
  font: (circled, (name: "New Computer Modern", covers: "latin-in-cjk"), "IPAexGothic", "New Computer Modern Math"),
  size: << "18pt" if slides else "11pt" >>, lang: "<< lang >>",
)
<% if lang != "ja" %>
#set text(font: (circled, "New Computer Modern", "New Computer Modern Math", "IPAexGothic"))
<% endif %>
#show math.equation: set text(font: (circled, "New Computer Modern Math", "New Computer Modern", "IPAexGothic"), weight: 400)
#show raw: set text(font: ("DejaVu Sans Mono", "IPAexGothic"), size: 1.05em)
#show regex("[^\\s\\p{Han}\\p{Hiragana}\\p{Katakana}]{32,}"): word => word.text.clusters().map(box).join()
// The Japanese font has no bold, so its strokes are thickened.
#show selector.or(strong, heading): it => {
  show regex("[\\p{Han}\\p{Hiragana}\\p{Katakana}ー]+"): words => context text(stroke: 0.028em + text.fill, words)
  it
}
#set math.mat(row-gap: 0.35em, column-gap: 0.9em)
#set par(justify: << "false" if slides else "true" >>, leading: << "0.85em" if lang == "ja" else "0.65em" >>, spacing: 1.1em)
#set smartquote(enabled: << "false" if lang == "ja" else "true" >>)
#set list(indent: 0.8em)
#set enum(indent: 0.5em)
#show link: set text(fill: accent-colour)
#show heading: set text(fill: accent-colour)
#show heading: set block(above: 1.6em, below: 0.9em)
#show heading.where(level: 1): set text(size: 0.96em)
#show heading.where(level: 2): set text(size: 0.9em)
<% if slides %>
#set page(paper: "presentation-16-9", margin: (x: 17mm, top: 12mm, bottom: 15mm), footer: context {
  let titles = query(selector(heading).before(here()))
  set text(size: 11pt, fill: luma(40%))
  if titles.len() > 0 { titles.last().body }
  h(1fr)
  if here().page() > 1 { counter(page).display() }
})
#show heading.where(level: 1): it => { pagebreak(weak: true); it }
<% else %>
#set page(paper: "a4", margin: 25mm, numbering: "1")
<% endif %>
<% if title %>

<< "#v(20%)" if slides else "" >>
#align(center, block(below: 1.8em, {
  set par(justify: false)
  text(size: 1.65em, fill: accent-colour, strong[<< title >>])
<% for part in byline %>
  parbreak(); [<< part >>]
<% endfor %>
}))
<% endif %>
<% endif %>

<< body >>
<% endmacro %>

<% macro section(title, level, id, body) %>
#<< "host-heading(" if fits_host else "heading(level: " >><< level >>)[<< title >>]

<< body >>
<% endmacro %>

<# The lines of a chain stay with what follows by themselves. #>
<% macro keep_with_next(text) %><< text if text.startswith(("#chain(", "#pagebreak", "#v(")) else "#block(sticky: true, width: 100%%, spacing: 1.2em)[\n%s\n]" % text >><% endmacro %>
<% macro paragraph(text, width, leads_in=false) %><< "#block(sticky: true, width: 100%%)[%s]" % text if leads_in else text >><% endmacro %>
<% macro space(lines) %><< "#v(%d * 2em)" % lines if lines else "#pagebreak(weak: true)" >><% endmacro %>
<% macro quotation(body) %>
#block(stroke: (left: 1.5pt + luma(70%)), inset: (left: 1em, y: 0.3em))[
<< body >>
]
<% endmacro %>

<% macro box(kind, heading, body) %>
<% if kind == "proof" %>
#block(above: 1.3em, below: 1.3em)[
#block(sticky: true, below: 0.8em)[<< strong(heading) >>]

<< body >>

#block(above: 0.4em, width: 100%, align(right, $square$))
]
<% else %>
#block(above: 1.3em, below: 1.3em, width: 100%, inset: (x: 1em, y: 0.8em),
  stroke: (left: 2pt + accent-colour), fill: << "luma(97%)" if kind in ("example", "exercise", "solution", "remark") else 'rgb("#f1f6fc")' >>,
  breakable: << "true" if slides or body | length > 1500 or "image(" in body else "false" >>)[
#block(sticky: true, below: 0.8em, text(fill: accent-colour)[<< strong(heading) >>])

<< body >>
]
<% endif %>
<% endmacro %>

<% macro items(items, start) %>
#<< "list(" if start is none else "enum(start: %d, " % start >>tight: false, spacing: 0.8em,
<% for item in items %>
  [<< item >>],
<% endfor %>
)
<% endmacro %>

<% macro code(text, language, fence, width) %>
#block(fill: luma(96%), inset: 0.7em, width: 100%, raw(<< text | string >>, block: true, lang: << language | string >>))
<% endmacro %>

<% macro optional(text) %><< "[%s]" % text if text else "none" >><% endmacro %>

<% macro display(source, number, squeezed) %>
#block(spacing: 1.3em, explained(
  { h(1.5em); tall-maths($display(<< source or '""' >>)$) }, none, << equation_number(number) >>, 0em, 0em))
<% endmacro %>

<% macro chain(lines, plan) %>
#chain(<< plan.tab >>em, << plan.reasons >>em,
<% for line in lines %>
  (left: $display(<< line.left or '""' >>)$, right: $display("" << line.right >>)$,
    reason: << optional(line.reason) >>, number: << equation_number(line.number) >>, broken: << line.broken | lower >>,
    tall: << ("mat(" in line.right) | lower >>),
<% endfor %>
)
<% endmacro %>

<% macro result(lines, plan, reason, below, number) %>
#result(<< plan.tab >>em, << plan.reasons >>em, << optional(reason) >>, << equation_number(number) >>, $
<% for line in lines %>
  << line.left >> & << line.right >><< "" if loop.last else " \\" >>
<% endfor %>
$.body)
<% endmacro %>

<% macro cells(row) %><% for cell in row %>[<< cell >>], <% endfor %><% endmacro %>
<% macro table(columns, header, rows, footer, caption, tall) %>
#align(center, block(above: 1.3em, below: 1.3em, breakable: << "true" if rows | length > (7 if slides else 14) else "false" >>, {
  set par(justify: false)
<% if caption %>
  block(sticky: true, below: 0.7em, text(size: 0.9em)[<< caption >>])
<% endif %>
  table(
    columns: (<% for c in columns %><< "%sem" % (c.width + 1.1) if c.wrapped else "auto" >>, <% endfor %>),
    align: (<% for c in columns %><< c.align >> + horizon, <% endfor %>),
    stroke: none, inset: (x: 0.55em, y: 0.38em),
    table.hline(stroke: 0.8pt),
<% if header %>
    table.header(<< cells(header) >>table.hline(stroke: 0.4pt)),
<% endif %>
<% for row in rows %>
    << cells(row) >>
<% endfor %>
<% if footer %>
    table.hline(stroke: 0.4pt), << cells(footer) >>
<% endif %>
    table.hline(stroke: 0.8pt),
  )
}))
<% endmacro %>

<% set COLOURS = {"right": "#006b33", "wrong": "#bf1a1a", "follows": "#996100", "undecided": "#733399"} %>
<% macro sheet(lines, read_as) %>
#table(columns: (auto, auto, 1fr), align: (right, left, left), inset: 0.5em,
  stroke: (_, y) => if y > 0 { (top: 0.3pt + luma(80%)) },
<% for line in lines if line.source %>
  [<< line.number >>], text(fill: rgb("<< COLOURS.get(line.status, "#666666") >>"), weight: "bold")[<< line.verdict >>],
  [#set par(justify: false, spacing: 0.95em)
   << [typed(line.source), line.reading, line.message, line.caret] | select | join("\n\n   ") >>],
<% endfor %>
)
<% endmacro %>

<% macro figure(source, share, caption, description) %>
#align(center, block(breakable: false, above: 1.3em, below: 1.3em, layout(size => {
  set par(justify: false)
  let picture = image(<< source | string >>, width: << "%.2f" % share >> * size.width, alt: << description | string >>)
  let highest = highest.to-absolute() * 0.9
  if measure(picture).height > highest { image(<< source | string >>, height: highest) } else { picture }
  block(above: 0.6em, width: 90%, text(size: 0.9em)[<< caption >>])
})))
<% endmacro %>
