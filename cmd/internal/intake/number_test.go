package intake

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const clean = "phone_number_id,phone,pin,owner\n106540352242922,+16502530000,048213,ada@example.com\n"

var shop = Number{PhoneNumberID: "106540352242922", Phone: "+16502530000", PIN: "048213", Owner: "ada@example.com"}

func (n Number) at(line int) Number {
	n.Line = line
	return n
}

func readNumbers(t *testing.T, text string) File[Number] {
	t.Helper()
	file, err := ReadNumbers(strings.NewReader(text), Defaults{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// refused requires one refusal, no row, and no digits of a cell in the cause.
func refused(t *testing.T, file File[Number], line int, column, cause string) {
	t.Helper()
	if len(file.Rows) != 0 || len(file.Refusals) != 1 {
		t.Fatalf("want one refusal, got %+v", file)
	}
	if r := file.Refusals[0]; r.Line != line || r.Column != column || !strings.Contains(r.Cause, cause) || manyDigits.MatchString(r.Cause) {
		t.Errorf("got %+v, want line %d, column %q, cause %q", r, line, column, cause)
	}
}

var manyDigits = regexp.MustCompile(`\d{4}`)

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.NewReplacer(",", "\t", "\n", "\r\n").Replace(clean))
	if err != nil {
		t.Fatal(err)
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"clean":            {clean, 2},
		"semicolons":       {edit(",", ";"), 2},
		"tabs":             {edit(",", "\t"), 2},
		"sep line":         {"sep=;\r\n" + edit(",", ";"), 3},
		"BOM and CRLF":     {"\ufeff" + edit("\n", "\r\n"), 2},
		"CR":               {edit("\n", "\r"), 2},
		"Unicode text":     {utf16, 2},
		"titles":           {"Phone\nPINs, as of May; secret\n\n" + clean, 5},
		"empty rows":       {edit("\n", "\n,,,\n\n"), 4},
		"header again":     {clean + "PHONE_NUMBER_ID,phone,pin,owner\n", 2},
		"everyday names":   {edit("phone_number_id,phone,pin,owner", "Phone Number ID,WhatsApp number,2-Step PIN,Owner e-mail"), 2},
		"spaces":           {edit(",", " ,\u00a0 "), 2},
		"apostrophe":       {edit("048213", "'048213"), 2},
		"formula":          {edit("048213", `="048213"`, "106540352242922", `"=""106540352242922"""`), 2},
		"spaced PIN":       {edit("048213", "048 213"), 2},
		"formatted phone":  {edit("+16502530000", "\u202a+1 (650) 253\u20110000\u202c"), 2},
		"phone as number":  {edit("+1650", "1650"), 2},
		"phone with 00":    {edit("+1650", "001650"), 2},
		"id with grouping": {edit("106540352242922", `"106,540,352,242,922"`), 2},
	} {
		t.Run(name, func(t *testing.T) { equal(t, readNumbers(t, c.text), File[Number]{Rows: []Number{shop.at(c.line)}}) })
	}
}

func TestDamageIsRefusedByLineAndColumn(t *testing.T) {
	for _, c := range []struct{ old, new, column, cause string }{
		{"048213", "48213", "pin", "leading zero"},
		{"048213", "48213.0", "pin", "leading zero"},
		{"048213", "0482137", "pin", "not six digits"},
		{"048213", "O48213", "pin", "not six digits"},
		{"106540352242922", "1.04858E+14", "phone_number_id", "rounded"},
		{"106540352242922", `"1,04858E+14"`, "phone_number_id", "rounded"},
		{"106540352242922", "048213", "phone_number_id", "too short"},
		{"+16502530000", "1.65025E+10", "phone", "rounded"},
		{"+16502530000", "-902", "phone", "as a sum"},
		{"+16502530000", "(650) 253-0000", "phone", "country code"},
		{"+16502530000", "020 7946 0018", "phone", "country code"},
		{"ada@example.com", "048213", "owner", "wrong column"},
		{"ada@example.com", "#REF!", "owner", "error"},
		{"ada@example.com", "ren\xe9@example.com", "owner", "UTF-8"},
		{"ada@example.com", "Lovelace, Ada", "", "more cells"},
		{"106540352242922,+16502530000", ",", "", "neither"},
	} {
		t.Run(c.new, func(t *testing.T) {
			refused(t, readNumbers(t, strings.Replace(clean, c.old, c.new, 1)), 2, c.column, c.cause)
		})
	}
}

func TestUnusableFileNamesTheCause(t *testing.T) {
	var rows strings.Builder
	for i := range maxRows {
		fmt.Fprintf(&rows, "%d\n", 100000000000001+i)
	}
	if got := len(readNumbers(t, "id\n"+rows.String()).Rows); got != maxRows {
		t.Errorf("read %d rows of a file at the limit", got)
	}
	for cause, text := range map[string]string{
		"is empty":                   " \n,,\n",
		"no header":                  "106540352242922,048213\n",
		"2 (PIN) and 3 (2FA pin)":    "phone,PIN,2FA pin\n",
		"line 2: a quotation mark":   "phone,notes\n+16502530000,\"open\n+16502530001,x\n",
		"more than 100,000 rows":     "id\n" + rows.String() + "106540352242922\n",
		"more than 1,000 columns":    "phone" + strings.Repeat(",", 200_000),
		"larger than 50 MB":          strings.Repeat("x", maxBytes+1),
		"neither UTF-8 text":         "p\x00h\x00",
		"no readable .xlsx workbook": "PK\x03\x04",
		"old .xls":                   "\xd0\xcf\x11\xe0",
	} {
		if _, err := ReadNumbers(strings.NewReader(text), Defaults{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestDefaultsFillEmptyCellsAndUnknownColumnsAreNamed(t *testing.T) {
	file, err := ReadNumbers(strings.NewReader("ID,Phone ID,PIN,Team,Old PIN,735190\n1,106540352242922,unknown,care,111111\n"), Defaults{Owner: "bob", Team: "sales", Connection: "main"})
	equal(t, err, nil)
	equal(t, file, File[Number]{
		Rows:    []Number{{Line: 2, PhoneNumberID: shop.PhoneNumberID, Owner: "bob", Team: "care", Connection: "main"}},
		Ignored: []string{"ID", "Old PIN", "column 6"},
	})
}

func TestRowsForOneNumberMustAgree(t *testing.T) {
	differ := func(line, a, b int) Refusal {
		return Refusal{Line: line, Cause: fmt.Sprintf("lines %d and %d are the same number, but differ; keep one", a, b)}
	}
	equal(t, readNumbers(t, clean+`106540352242922,+1 650 253 0000,'048213,Ada@example.com
106540352242923,+16502530000,048213,ada@example.com
,+16502530001,111222,
106540352242924,+16502530001,111223,
`), File[Number]{
		Rows:     []Number{shop.at(2), {Line: 4, PhoneNumberID: "106540352242923", Phone: shop.Phone, PIN: shop.PIN, Owner: shop.Owner}},
		Repeats:  []Repeat{{Line: 3, First: 2}},
		Refusals: []Refusal{differ(5, 5, 6), differ(6, 5, 6)},
	})
}

func TestConnectionsAreReadAndNoTokenIsQuoted(t *testing.T) {
	token := "EAA" + strings.Repeat("x", 40)
	file, err := ReadConnections(strings.NewReader("Name;Access token;App secret;Verify token\nMain;" + token + ";s;v\n" + token + ";x\nempty;\nmain;" + token + ";s;v\n"))
	equal(t, err, nil)
	equal(t, file, File[Connection]{
		Rows:     []Connection{{Line: 2, Name: "main", AccessToken: token, AppSecret: "s", VerifyToken: "v"}},
		Refusals: []Refusal{{3, "Name", "looks like a token in the wrong column"}, {4, "Access token", "is empty"}},
		Repeats:  []Repeat{{Line: 5, First: 2}},
	})
}

func FuzzReadNumbers(f *testing.F) {
	for _, seed := range []string{clean, "sep=;\nphone;pin\n+16502530000;=\"048213\"\n", "id,pin\n1.04858E+14,48213\n\"", "\xff\xfei\x00d\x00"} {
		f.Add([]byte(seed))
	}
	for _, format := range exportFormats {
		f.Add([]byte(format.write(entry{title: "WhatsApp +1 650 253 0000", password: "048213", notes: "WABA 102290129340398\nPIN: 048213"})))
	}
	f.Add(workbook(f, "", []string{"id", "pin"}, []float64{106540352242922, 48213}))
	shape := regexp.MustCompile(`^(\d{7,})?/(\d{7,})?/(\+\d{7,15})?/(\d{6})?$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		file, _ := ReadNumbers(strings.NewReader(string(data)), Defaults{})
		lines := map[int]bool{}
		for _, n := range file.Rows {
			if lines[n.Line] || n.PhoneNumberID+n.Phone == "" || !shape.MatchString(n.PhoneNumberID+"/"+n.WABAID+"/"+n.Phone+"/"+n.PIN) {
				t.Errorf("took %+v", n)
			}
			lines[n.Line] = true
		}
		for _, r := range file.Refusals {
			if lines[r.Line] || manyDigits.MatchString(r.Cause) && !strings.HasPrefix(r.Cause, "lines ") {
				t.Errorf("refused with %+v", r)
			}
		}
	})
}
