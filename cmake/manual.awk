# Makes the man page from docs/command-line.md. It knows headings, code blocks, tables, links and `code`.
function replace(text, old, new,    at, done) {
    for (done = ""; (at = index(text, old)) > 0; text = substr(text, at + length(old)))
        done = done substr(text, 1, at - 1) new
    return done text
}

function literal(text) {
    return "\\&" replace(replace(text, "\\", "\\e"), "-", "\\-")
}

function prose(text,    link) {
    while (match(text, /\[[^][]*\]\([^)]*\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 1)
        text = substr(text, 1, RSTART - 1) substr(link, 1, index(link, "](") - 1) substr(text, RSTART + RLENGTH)
    }
    text = literal(text)
    while (match(text, /`[^`]*`/))
        text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" substr(text, RSTART + RLENGTH)
    return replace(text, "\001", "|")
}

/^# / {
    print ".TH GRAPHOPT 1 \"\" \"graphopt " version "\"\n.nh\n.ad l\n.SH NAME"
    print "graphopt \\- make a TensorFlow or ONNX model faster, and check that no result changed\n.SH SYNOPSIS"
    next
}
/^```/ { in_code = !in_code; print in_code ? ".PP\n.nf" : ".fi"; next }
in_code { print literal($0); next }
/^##/ { sub(/^#* /, ""); print ".SH " toupper($0); next }
/^\|/ {
    if (++row <= 2)
        next
    cells = split(replace($0, "\\|", "\001"), cell, / *\| */)
    print ".TP\n" prose(cell[2])
    print prose((cells > 4 ? "(" cell[3] ") " : "") cell[cells - 1])
    next
}
/^$/ { row = 0; starts_paragraph = 1; next }
{
    if (starts_paragraph)
        print ".PP"
    starts_paragraph = 0
    print prose($0)
}
END { print ".SH SEE ALSO\nThe rest of the manual is in " literal(docs "/docs") ", under the prefix of this installation." }
