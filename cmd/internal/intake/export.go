package intake

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

const (
	fieldTitle    field = "title"
	fieldUser     field = "user name"
	fieldPassword field = "password"
	fieldNotes    field = "notes"
	fieldCustom   field = "custom fields"
	fieldURL      field = "URL"
	fieldFolder   field = "folder"
	fieldArchived field = "archived"
)

// passwordExport is the CSV of 1Password, Bitwarden, LastPass and KeePassXC.
var passwordExport = layout{
	meanings: []meaning{
		{fieldTitle, words("title"), words("name")},
		{fieldUser, words("username loginusername"), nil},
		{fieldPassword, words("password loginpassword"), nil},
		{fieldNotes, words("notes extra"), words("note")},
		{fieldCustom, words("fields"), nil},
		{fieldURL, words("url loginuri"), words("website")},
		{fieldFolder, words("folder collections grouping group"), words("tags")},
		{fieldArchived, words("archived"), nil},
	},
	usable: func(c columns) bool { return c.has(fieldTitle, fieldUser, fieldPassword) },
}

var (
	whatsAppSign = regexp.MustCompile(`(?i)whats ?app|\bwaba|\bmeta\b|phone[ _-]?number[ _-]?id`)
	twoStepSign  = regexp.MustCompile(`(?i)\b(2|two)[ -]?step|\b2(sv|fa)\b`)
	pinSign      = regexp.MustCompile(`(?i)\bpins?\b`)
	// otherUse names the other things that have a PIN and a phone number.
	otherUse = regexp.MustCompile(`(?i)bank|\b(e?sim|puk|voice ?mail|card|visa|mastercard|amex|debit|credit|wallet|signal|telegram|door|alarm|safe|iphone|android|passcode|carrier|conference)\b`)
	// ownSite includes the address that LastPass gives to a note.
	ownSite = regexp.MustCompile(`(?i)^(https?://(sn)?/?)?$|\b(facebook|whatsapp|meta)\.com\b`)
	binned  = regexp.MustCompile(`(?i)(^|/)recycle bin(/|$)`)

	labelledPIN = regexp.MustCompile(`(?i)\b(?:(?:old|previous|former) )?pin(?: code)?(?: is)?[ :=#-]*(\d{4,8}|\d{3}[ -]\d{3})(?:$|[^\w -]|[ -](?:$|\D))`)
	formerPIN   = regexp.MustCompile(`(?i)\b(old|previous|former) (\w+ )?pin\b`)
	labelledID  = regexp.MustCompile(`(?i)\b(?:waba|whatsapp business account)(?:[ _-]?id)?[ :=#]*(\d{13,20})\b`)
	otherID     = regexp.MustCompile(`(?i)\b(?:app|business|portfolio|page|user|manager)[ _-]?id[ :=#]*\d+|https?://\S+`)
	phoneInText = regexp.MustCompile(`\+\d[\d ().\p{Pd}]{5,}\d`)
	idInText    = regexp.MustCompile(`\b\d{14,20}\b`)
	roundedID   = regexp.MustCompile(`\b\d[.,]\d+[eE]\+\d+\b`)
	pinLike     = regexp.MustCompile(`^(\d{4,8}|\d{3}[ -]\d{3})$`)
)

// entry is an item of a password manager.
type entry struct{ title, user, password, notes, url, folder string }

// readExport takes the entries that are plainly WhatsApp PINs. Of the others
// it keeps only a count, or the line if they look like one but cannot be read.
func readExport(s sheet, c columns) (file File[Number]) {
	for _, rec := range s.rows {
		cell := func(f field) string {
			if !c.has(f) {
				return ""
			}
			return rec.cell(c[f])
		}
		e := entry{
			title: cell(fieldTitle), user: cell(fieldUser), password: cell(fieldPassword),
			notes: cell(fieldNotes) + "\n" + cell(fieldCustom), url: cell(fieldURL), folder: cell(fieldFolder),
		}
		n, err := e.number()
		switch {
		case errors.Is(err, errUnrelated), strings.EqualFold(cell(fieldArchived), "true"), binned.MatchString(e.folder):
			file.Skipped++
		case err != nil:
			file.Refusals = append(file.Refusals, Refusal{Line: rec.line, Cause: "looks like a WhatsApp PIN, but " + err.Error()})
		default:
			n.Line = rec.line
			file.Rows = append(file.Rows, n)
		}
	}
	return file
}

var errUnrelated = errors.New("the entry is no WhatsApp PIN")

func (e entry) number() (Number, error) {
	heading := e.title + "\n" + e.user
	text := heading + "\n" + e.notes
	if !pinLike.MatchString(e.password) && !pinSign.MatchString(text) && !twoStepSign.MatchString(text) {
		return Number{}, errUnrelated
	}
	// What a title says outweighs a folder or a note: a bank's entry may well
	// give its number on WhatsApp.
	if !whatsAppSign.MatchString(e.title) && (otherUse.MatchString(e.title+"\n"+e.folder) || !ownSite.MatchString(e.url)) {
		return Number{}, errUnrelated
	}
	whatsApp := whatsAppSign.MatchString(text + "\n" + e.folder + "\n" + e.url)
	if !whatsApp && otherUse.MatchString(e.notes) {
		return Number{}, errUnrelated
	}
	if !whatsApp && !twoStepSign.MatchString(text) && !pinSign.MatchString(text) {
		text = heading
	}
	f := search(text)
	if pinLike.MatchString(e.password) {
		f.pins = appendNew(f.pins, digitsOf(e.password))
	}
	if !whatsApp && !twoStepSign.MatchString(text) {
		f.ids, f.wabas = nil, nil // as likely a card or an account
	}
	if phone, err := parsePhone(e.user); whatsApp && err == nil && phone != "" && len(f.phones)+len(f.ids) == 0 {
		f.phones = []string{phone}
	}
	named := len(f.phones)+len(f.ids) > 0
	plausible := named && slices.ContainsFunc(f.pins, func(pin string) bool { return len(pin) == 5 || len(pin) == 6 })
	if whatsApp {
		plausible = len(f.pins) > 0 || named && (pinSign.MatchString(e.title) || twoStepSign.MatchString(e.title))
	}
	switch {
	case !plausible:
		return Number{}, errUnrelated
	case roundedID.MatchString(text):
		return Number{}, errors.New("a spreadsheet has rounded a number in it; import the export as it was written")
	case len(f.pins) > 0 && formerPIN.MatchString(text):
		return Number{}, errors.New("it speaks of an earlier PIN")
	}
	return f.number()
}

// finds are the distinct values in an entry's text.
type finds struct{ pins, phones, ids, wabas []string }

// search cuts out each thing that it finds, so that digits count only once.
func search(text string) (f finds) {
	cut := func(pattern *regexp.Regexp) (found []string) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			found = appendNew(found, digitsOf(strings.Replace(match[len(match)-1], "(0)", "", 1)))
		}
		text = pattern.ReplaceAllString(text, "\n")
		return found
	}
	f.pins = cut(labelledPIN)
	f.wabas = cut(labelledID)
	cut(twoStepSign)
	cut(otherID)
	for _, digits := range cut(phoneInText) {
		f.phones = append(f.phones, "+"+digits)
	}
	f.ids = cut(idInText)
	return f
}

// appendNew adds a value once. It stops at two, which is already too many.
func appendNew(values []string, value string) []string {
	if len(values) == 2 || slices.Contains(values, value) {
		return values
	}
	return append(values, value)
}

func (f finds) number() (Number, error) {
	only := func(values []string) string { return strings.Join(values, "") }
	n := Number{PhoneNumberID: only(f.ids), WABAID: only(f.wabas), Phone: only(f.phones), PIN: only(f.pins)}
	var fault string
	switch {
	case len(f.pins) > 1:
		fault = "it holds two different PINs"
	case len(n.PIN) != 6:
		fault = "its PIN is not six digits"
	case len(f.phones) > 1, len(f.ids) > 1, len(f.wabas) > 1:
		fault = "it names several numbers"
	case n.Phone == "" && n.PhoneNumberID == "":
		fault = "it has neither Meta's id nor a phone number with a plus sign and country code"
	case n.Phone != "" && !possiblePhone(n.Phone):
		fault = "its phone number has too many or too few digits"
	default:
		return n, nil
	}
	return Number{}, errors.New(fault)
}

// possiblePhone guards against digits that follow a phone number in free text.
// WhatsApp still writes Mexican numbers with a 1 that Mexico has dropped.
func possiblePhone(phone string) bool {
	n, err := phonenumbers.Parse(strings.Replace(phone, "+521", "+52", 1), "")
	return err == nil && len(phone) <= 16 && phonenumbers.IsPossibleNumberWithReason(n) == phonenumbers.IS_POSSIBLE
}
