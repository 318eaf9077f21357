package custody

import (
	"fmt"
)

// maxSelection bounds the numbers that one request can name or select.
const maxSelection = 10_000

// selection returns the numbers that refs name, each once; or, without refs,
// those that the filter selects and the caller may see.
func (v *view) selection(refs []string, f NumberFilter) ([]*number, error) {
	var selected []*number
	seen := map[string]bool{}
	for i, ref := range refs[:min(len(refs), maxSelection+1)] {
		n, err := v.resolve(ref)
		if err != nil {
			p := problemOf(err)
			p.Detail = fmt.Sprintf("Number %d in the list: %s", i+1, p.Detail)
			return nil, p.on("numbers")
		}
		if !seen[n.ID] {
			seen[n.ID], selected = true, append(selected, n)
		}
	}
	for p, more := (Paging{Limit: maxLimit}), len(refs) == 0; more && len(selected) <= maxSelection; more = p.Cursor != "" {
		page, err := v.numbersIn(f, p)
		if err != nil {
			return nil, err
		}
		selected, p.Cursor = append(selected, page.Items...), page.NextCursor
	}
	switch {
	case len(selected) == 0:
		return nil, nothingSelected()
	case max(len(selected), len(refs)) > maxSelection:
		return nil, invalid("numbers", fmt.Sprintf("are more than %d; take them in parts", maxSelection))
	}
	return selected, nil
}

func nothingSelected() *Problem {
	return &Problem{Class: Invalid, Code: codeNothingSelected, Field: "numbers", Detail: "No number is selected.", Remedy: "See what there is with `pinward number list`."}
}
