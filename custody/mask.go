package custody

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/redacted"
)

// mask keeps a PIN that was also typed into free text out of the audit log.
func mask(text string, pin PIN) string {
	if pin.IsZero() {
		return text
	}
	return strings.ReplaceAll(text, pin.Expose(), redacted.Mask)
}

var digitRun = regexp.MustCompile(`[0-9]+`)

// maskDigits keeps whatever is shaped like a PIN out of a reason. Masking only
// true PINs would tell a reader of the log which of their guesses was right.
func maskDigits(reason string) string {
	masked := digitRun.ReplaceAllStringFunc(reason, func(digits string) string {
		if len(digits) != 6 || isMetaCode(digits) {
			return digits
		}
		return redacted.Mask
	})
	if utf8.RuneCountInString(reason) <= maxReason && utf8.RuneCountInString(masked) > maxReason {
		return string([]rune(masked)[:maxReason])
	}
	return masked
}

// isMetaCode tells an error code, which belongs in a log, from a PIN.
func isMetaCode(digits string) bool {
	code, _ := strconv.Atoi(digits)
	_, known := graph.Explain(code, 0)
	return known && strconv.Itoa(code) == digits
}
