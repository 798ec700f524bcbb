<# Moodle XML: a category of Cloze questions. Their text is HTML, with maths for Moodle's MathJax filter. #>
<% macro formula(source) %>\(<< source | replace("&", "&amp;") | replace("<", "&lt;") | replace(">", "&gt;") >>\)<% endmacro %>
<% macro entry(source) %><< formula("\\displaystyle " ~ source) >><% endmacro %>
<% macro unseen(digits) %><% endmacro %>
<% macro strong(text) %><strong><< text >></strong><% endmacro %>
<% macro emphasis(text) %><em><< text >></em><% endmacro %>
<% macro typed(text, fence="") %><code><< verbatim(text) >></code><% endmacro %>
<% macro page(title, bare_title, byline, body) %><< body >><% endmacro %>
<% macro keep_with_next(text) %><< text >><% endmacro %>
<% macro paragraph(text, width, leads_in=false) %><p><< text >></p><% endmacro %>

<% macro section(title, level, id, body) %>
<h4><< title >></h4>
<< body >>
<% endmacro %>

<% macro items(items, start) %>
<< "<ul>" if start is none else '<ol start="%d">' % start >><% for item in items %><li><< item >></li><% endfor %><< "</ul>" if start is none else "</ol>" >>
<% endmacro %>

<% macro chain(lines, plan) %>
<table style="margin: 0.5em 0 1em 1.5em">
<% for line in lines %>
<tr><td style="text-align: right"><< entry(line.left) if line.left else "" >></td><td><< entry("{}" ~ line.right) >></td>
<td style="padding: 0.3em 1.5em"><small><< line.reason if line.reason is string else "" >></small><< " (%s)" % line.number if line.number else "" >></td></tr>
<% endfor %>
</table>
<% endmacro %>

<% macro result(lines, plan, reason, below, number) %><< chain(lines, plan) >><% endmacro %>

<% macro table(columns, header, rows, footer, caption, tall) %>
<table border="1" style="border-collapse: collapse; margin: 0.5em 0 1em 1.5em">
<% for cells in [header] + rows + [footer] if cells %>
<tr><% for cell in cells %><td style="padding: 0.2em 0.8em; text-align: right"><< cell >></td><% endfor %></tr>
<% endfor %>
</table>
<% endmacro %>

<# One mark for each box. The tolerance is absolute. #>
<% macro box(name, value, tolerance=0) %><p><< name >> = {1:NUMERICAL:=<< value >>:<< tolerance >>}</p><% endmacro %>

<% macro question(name, text, boxes, feedback) %>
<question type="cloze">
<name><text><< name >></text></name>
<questiontext format="html"><text><![CDATA[<< text >>
<< boxes | join("\n") >>]]></text></questiontext>
<generalfeedback format="html"><text><![CDATA[<< feedback >>]]></text></generalfeedback>
</question>
<% endmacro %>

<% macro quiz(category, questions) %>
<?xml version="1.0" encoding="UTF-8"?>
<quiz>
<question type="category">
<category><text>$course$/top/lsqwork/<< verbatim(category) >></text></category>
</question>
<< questions | join("\n") >>
</quiz>
<% endmacro %>
