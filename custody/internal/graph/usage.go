package graph

import "time"

const (
	usageHeader = "X-Business-Use-Case-Usage"

	// Past these a figure says nothing more, and could overflow.
	maxPercent       = 1000
	maxRegainMinutes = 7 * 24 * 60
)

// Usage is the worst of the rate limits that Meta reported with a reply. It is
// zero when Meta reported none that could be read.
type Usage struct {
	Percent  int           // of the allowance spent; it can pass 100
	RegainIn time.Duration // until calls are let through again
}

func parseUsage(header string) Usage {
	var percent, minutes int
	for _, limits := range parseJSON(header).Map() {
		for _, limit := range elements(limits) {
			for _, measure := range []string{"call_count", "total_cputime", "total_time"} {
				spent, _ := integer(limit.Get(measure))
				percent = max(percent, spent)
			}
			wait, _ := integer(limit.Get("estimated_time_to_regain_access"))
			minutes = max(minutes, wait)
		}
	}
	return Usage{min(percent, maxPercent), time.Duration(min(minutes, maxRegainMinutes)) * time.Minute}
}
