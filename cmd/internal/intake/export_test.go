package intake

import (
	"encoding/csv"
	"strings"
	"testing"
)

// exportFormat is a header, and under it the part of an entry in each column.
type exportFormat struct{ header, parts string }

var exportFormats = map[string]exportFormat{
	"1Password":              {"Title,Url,Username,Password,OTPAuth,Favorite,Archived,Tags,Notes", "title,url,user,password,,,,folder,notes"},
	"Bitwarden":              {"folder,favorite,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp", "folder,,,title,notes,,,url,user,password,"},
	"Bitwarden organisation": {"collections,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp", "folder,,title,,notes,,url,user,password,"},
	"LastPass":               {"url,username,password,totp,extra,name,grouping,fav", "url,user,password,,notes,title,folder,"},
	"KeePassXC":              {"Group,Title,Username,Password,URL,Notes,TOTP,Icon,Last Modified,Created", "folder,title,user,password,url,notes,,,,"},
}

func (f exportFormat) write(e entry) string {
	values := map[string]string{"title": e.title, "user": e.user, "password": e.password, "notes": e.notes, "url": e.url, "folder": e.folder}
	cells := strings.Split(f.parts, ",")
	for i, part := range cells {
		cells[i] = values[part]
	}
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll([][]string{strings.Split(f.header, ","), cells})
	return out.String()
}

func inEachExport(t *testing.T, e entry, check func(*testing.T, File[Number])) {
	for name, format := range exportFormats {
		t.Run(e.title+"/"+name, func(t *testing.T) { check(t, readNumbers(t, format.write(e))) })
	}
}

func TestPlainWhatsAppPINsBecomeRows(t *testing.T) {
	byPhone := Number{Line: 2, Phone: shop.Phone, PIN: shop.PIN}
	for e, want := range map[entry]Number{
		{title: "WhatsApp +1 (650) 253-0000 2-step", password: "048213"}:                   byPhone,
		{title: "Example Shop", user: "+16502530000", password: "048213"}:                  byPhone,
		{title: "Shop PIN", password: "048213", notes: "+1 650 253 0000"}:                  byPhone,
		{title: "Shop", folder: "WhatsApp", user: "16502530000", password: "048213"}:       byPhone,
		{title: "WhatsApp", url: "http://sn", notes: "+1 650 253 0000\nPIN: 048213\nkeep"}: byPhone,
		{title: "Meta", password: "hunter2", notes: "PIN 048213 for +16502530000"}:         byPhone,
		{title: "Shop two-step", password: "048213", notes: "Phone number ID: 106540352242922\nWABA ID: 102290129340398\nApp ID: 670843887433847"}: {
			Line: 2, PhoneNumberID: shop.PhoneNumberID, WABAID: "102290129340398", PIN: shop.PIN,
		},
	} {
		inEachExport(t, e, func(t *testing.T, file File[Number]) { equal(t, file, File[Number]{Rows: []Number{want}}) })
	}
}

func TestOtherEntriesAreOnlyCounted(t *testing.T) {
	for _, e := range []entry{
		{title: "Mail", user: "ada@example.com", password: "048213"},
		{title: "Meta Business Suite", user: "+16502530000", password: "hunter2"},
		{title: "SIM PIN", user: "+16502530000", password: "048213"},
		{title: "Shop", user: "+16502530000", password: "048213", url: "https://shop.example.com"},
		{title: "Savings PIN", user: "4111111111111111", password: "048213"},
		{title: "My bank", password: "048213", notes: "Help on WhatsApp: +16502530000"},
		{title: "Gym", password: "048213", notes: "Front desk +16502530000"},
		{title: "Phone PIN", user: "+16502530000", password: "4821"},
		{title: "WhatsApp +16502530000", password: "048213", folder: "Root/Recycle Bin"},
	} {
		inEachExport(t, e, func(t *testing.T, file File[Number]) { equal(t, file, File[Number]{Skipped: 1}) })
	}
}

func TestDoubtfulWhatsAppEntriesAreRefused(t *testing.T) {
	for e, cause := range map[entry]string{
		{title: "WhatsApp +16502530000", password: "48213"}:                        "not six digits",
		{title: "WhatsApp PIN +16502530000", password: "hunter2"}:                  "not six digits",
		{title: "WhatsApp +16502530000", password: "048213", notes: "PIN: 735190"}: "two different PINs",
		{title: "WhatsApp +16502530000", notes: "old PIN: 735190"}:                 "earlier PIN",
		{title: "WhatsApp +16502530000, +16502530001", password: "048213"}:         "several numbers",
		{title: "WhatsApp +1 650 253 0000 (2024)", password: "048213"}:             "too many",
		{title: "WhatsApp (650) 253-0000", password: "048213"}:                     "country code",
		{title: "WhatsApp", user: "1.04858E+14", password: "048213"}:               "rounded",
	} {
		inEachExport(t, e, func(t *testing.T, file File[Number]) { refused(t, file, 2, "", cause) })
	}
}
