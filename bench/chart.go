package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
)

// chart draws how many times better or worse ours is in each contest, on a logarithmic scale.
func (c *comparison) chart() []byte {
	const width, top, rowHeight, even, perDoubling = 760, 56, 26, 360, 56.0
	height := top + rowHeight*len(contests) + 28
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="26" font-size="15" font-weight="bold">skillcenter beside etcd: times the rate, or times as quick</text>
`, width, height)
	for doubling := -1.0; doubling <= 6; doubling++ {
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%[1]f" y="%[4]d" text-anchor="middle" fill="#666">%g×</text>`+"\n",
			even+doubling*perDoubling, top-8, height-28, height-12, math.Exp2(doubling))
	}
	for i, k := range contests {
		times, colour := c.Ratios[k.key], "#1f7a55"
		if k.isTime {
			times = 1 / times
		}
		if times < 1 {
			colour = "#b5432e"
		}
		y, length := top+i*rowHeight, math.Log2(times)*perDoubling
		fmt.Fprintf(&svg, `<text x="16" y="%d">%s</text><rect x="%.1f" y="%d" width="%.1f" height="16" fill="%s"/><text x="%.1f" y="%[1]d">%.2[8]f×</text>`+"\n",
			y+13, html.EscapeString(k.label), even+min(length, 0), y, math.Abs(length), colour, even+max(length, 0)+6, times)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
