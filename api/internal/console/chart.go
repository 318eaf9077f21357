package console

import "fmt"

// slice is one state's part of a bar. The bar is SVG, whose attributes can
// give a width where the content security policy forbids a style.
type slice struct {
	State    string
	Count    int
	X, Width string
}

// layOut shares the bar's width between slices, by their counts.
func layOut(slices []slice) []slice {
	total, before := 0, 0
	for _, s := range slices {
		total += s.Count
	}
	share := func(n int) string { return fmt.Sprintf("%.2f%%", 100*float64(n)/float64(max(total, 1))) }
	for i := range slices {
		slices[i].X, slices[i].Width = share(before), share(slices[i].Count)
		before += slices[i].Count
	}
	return slices
}
