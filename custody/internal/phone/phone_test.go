package phone

import "testing"

func TestSpellingsOfOneNumberShareAKey(t *testing.T) {
	for want, spellings := range map[string][]string{
		"16502530000":  {"+16502530000", "+1 (650) 253-0000", " 1.650.253.0000 ", "001 650 253 0000", "\u202a+1\u00a0650\u2011253\u20110000\u202c"},
		"15550100123":  {"+1 555-010-0123", "15550100123"},
		"442079460000": {"+44 (0)20 7946 0000", "(+44) 20 7946 0000"},
		"525512345678": {"+52 55 1234 5678", "+52 1 55 1234 5678", "5215512345678"},
		"541123456789": {"+54 11 2345-6789", "+54 9 11 2345-6789"},
		"551187654321": {"+55 11 8765-4321", "+55 11 98765-4321"},
	} {
		for _, spelling := range spellings {
			if got, err := Key(spelling); got != want {
				t.Errorf("Key(%q) = %q, %v; want %q", spelling, got, err, want)
			}
		}
	}
}

func TestNumberWithoutCountryCodeIsRefused(t *testing.T) {
	for _, spelling := range []string{"", "+", "(650) 253-0000", "020 7946 0000", "123456", "+1 650 CALL-NOW", "1.65025E+10", "+1234567890123456"} {
		if got, err := Key(spelling); err == nil {
			t.Errorf("Key(%q) = %q; want a refusal", spelling, got)
		}
	}
}
