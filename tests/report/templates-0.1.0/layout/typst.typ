<% macro typed(text, fence="") %>#raw(<< text | string >>);<% endmacro %>
<% macro optional(text) %><< "[%s]" % text if text else "none" >><% endmacro %>
<% macro chain(lines, plan) %>
#chain(<< plan.tab >>em, << plan.reasons >>em,
<% for line in lines %>
  (left: $display(<< line.left or '""' >>)$, right: $display("" << line.right >>)$,
    reason: << optional(line.reason) >>, number: << optional(line.number) >>, broken: << line.broken | lower >>,
    tall: << ("mat(" in line.right) | lower >>),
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
