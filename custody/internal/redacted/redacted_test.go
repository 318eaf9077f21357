package redacted

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

const marker = "048151"

func TestSecretNeverPrints(t *testing.T) {
	type holder struct {
		PIN    PIN
		Token  *Text
		hidden PIN
	}
	text := New(marker)
	pin := PIN{text}
	for _, value := range []any{text, &text, pin, &pin, []PIN{pin}, map[Text]PIN{text: pin}, holder{pin, &text, pin}, &holder{hidden: pin}} {
		var out bytes.Buffer
		for _, verb := range "vTtbcdoOqxXUeEfFgGspw" {
			for _, flags := range []string{"", "+", "#", "20.10"} {
				fmt.Fprintf(&out, "%"+flags+string(verb)+"\n", value)
			}
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		if err := json.NewEncoder(&out).Encode(value); err != nil {
			t.Fatal(err)
		}
		// The secret is sought as a word, because an address may hold its digits.
		for word := range strings.FieldsFuncSeq(out.String(), func(r rune) bool { return r < '0' || r > '9' }) {
			if word == marker || word == hex.EncodeToString([]byte(marker)) {
				t.Errorf("a %T shows its secret", value)
			}
		}
		if !strings.Contains(out.String(), Mask) {
			t.Errorf("a %T never shows the mask", value)
		}
	}
}

func TestPINIsExactlySixASCIIDigits(t *testing.T) {
	for _, good := range []string{marker, "000000", "999999"} {
		var pin PIN
		if err := json.Unmarshal([]byte(`"`+good+`"`), &pin); err != nil || pin.Expose() != good {
			t.Errorf("%q became %q, %v", good, pin.Expose(), err)
		}
	}
	for _, bad := range []string{"", "48151", "0481516", " 48151", "048151\n", "04a151", "04 151", "+48151", "4.8151", "٠٤٨", "٠٤٨١٥١", "０４８１５１", Mask} {
		if pin, err := ParsePIN(bad); !errors.Is(err, ErrMalformedPIN) || !pin.IsZero() {
			t.Errorf("%q: got %v", bad, err)
		}
	}
	for _, bad := range []string{`730264`, `"7302645"`, `["730264"]`} {
		if err := json.Unmarshal([]byte(bad), new(PIN)); err == nil || strings.Contains(err.Error(), "730264") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestTrivialPINs(t *testing.T) {
	for digits, want := range map[string]bool{
		"000000": true, "123456": true, "567890": true, "654321": true, "121212": true, "123123": true, "112233": true, "111222": true,
		marker: false, "123457": false, "112234": false,
	} {
		if got := (PIN{New(digits)}).Trivial(); got != want {
			t.Errorf("%s: got %v", digits, got)
		}
	}
}

func TestDrawnPINIsWellFormedAndNotTrivial(t *testing.T) {
	for range 10_000 {
		if pin, err := ParsePIN(DrawPIN(nil).Expose()); err != nil || pin.Trivial() {
			t.Fatalf("drew %q, %v", pin.Expose(), err)
		}
	}
}
