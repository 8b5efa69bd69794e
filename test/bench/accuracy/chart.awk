# Draws run times as an SVG bar chart.  A line of input has, separated by tabs, a data set's name,
# its number of queries, and the times of statsx and of the best plan as shares of stock's.

function escaped(string) {
	gsub(/&/, "\\&amp;", string)
	gsub(/</, "\\&lt;", string)
	return string
}

function text(x, y, attributes, string) {
	printf "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, attributes, escaped(string)
}

function bar(y, label, share, color,    length_px) {
	length_px = BAR_WIDTH * share / longest
	text(BAR_LEFT - 8, y + 11, " text-anchor=\"end\"", label)
	printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"13\" fill=\"%s\"/>\n", BAR_LEFT, y, length_px, color
	text(BAR_LEFT + length_px + 6, y + 11, "", sprintf("%.0f%%", 100 * share))
}

BEGIN {
	FS = "\t"
	BAR_LEFT = 190; BAR_WIDTH = 380; TOP = 32; SET_HEIGHT = 56
	longest = 1
}

{
	name[NR] = $1; queries[NR] = $2; statsx[NR] = $3; best[NR] = $4
	if ($3 > longest)
		longest = $3
}

END {
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"620\" height=\"%d\"", TOP + NR * SET_HEIGHT
	print " font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">"
	print "<rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#fff\"/>"
	text(10, 19, " font-weight=\"bold\"", "Run time, planning included: geometric mean, shorter is better")
	for (i = 1; i <= NR; i++) {
		y = TOP + (i - 1) * SET_HEIGHT
		text(10, y + 19, " font-weight=\"bold\"", name[i])
		text(10, y + 35, "", queries[i] " queries")
		bar(y, "stock", 1, "#9aa0a6")
		bar(y + 16, "statsx", statsx[i], "#2878c8")
		bar(y + 32, "best plan", best[i], "#a9cbec")
	}
	print "</svg>"
}
