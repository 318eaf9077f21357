package graph

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
)

const numberFields = "display_phone_number,verified_name,status,platform_type,code_verification_status," +
	"name_status,new_name_status,quality_rating,account_mode,is_pin_enabled,is_on_biz_app,health_status"

const (
	healthUnregistered = 141000
	healthPayment      = 141006
)

// callingCodes are health errors about voice calls, which say nothing of messages.
var callingCodes = []int{138024, 138025}

// Number is what Meta reports of a phone number. Every enum is open, and a
// field that Meta left out is empty.
type Number struct {
	ID                     string
	DisplayPhoneNumber     string
	VerifiedName           string
	Status                 string
	PlatformType           string
	CodeVerificationStatus string
	NameStatus             string
	NewNameStatus          string
	QualityRating          string
	AccountMode            string

	PINEnabled    *bool // nil: unknown
	OnBusinessApp bool
	Health        *Health // nil: unreadable
}

// Health says whether a number can send messages, and what stands in the way.
type Health struct {
	CanSend string // AVAILABLE, LIMITED or BLOCKED
	Issues  []HealthIssue
}

// HealthIssue is one fault of the number, or of its account, business or app.
// An entity that is blocked for no stated reason has one issue, with Code 0.
type HealthIssue struct {
	Entity, CanSend       string // the entity's type and its own state
	Code                  int
	Description, Solution string
}

// Registered reports whether n is plainly registered on the Cloud API. Status
// and platform can both outlast a deregistration, so health has the last word.
func (n Number) Registered() bool {
	return n.Status == "CONNECTED" && n.PlatformType == "CLOUD_API" && !n.HasIssue(healthUnregistered)
}

// Unregistered reports whether n is plainly not registered. A number that is
// flagged, say, is neither this nor [Number.Registered].
func (n Number) Unregistered() bool {
	return n.HasIssue(healthUnregistered) ||
		slices.Contains([]string{"PENDING", "DISCONNECTED", "UNVERIFIED", "MIGRATED", "DELETED"}, n.Status)
}

// OwnershipProved reports whether Meta says that a code has been verified.
func (n Number) OwnershipProved() bool { return n.CodeVerificationStatus == "VERIFIED" }

// NameChangeWaiting reports whether a register might apply a new display name.
// A status never seen before counts as waiting.
func (n Number) NameChangeWaiting() bool {
	return !slices.Contains([]string{"", "NONE", "NON_EXISTS", "DECLINED", "EXPIRED"}, n.NewNameStatus)
}

// Locked reports whether n is blocked by something that neither registering nor
// paying would mend. Issues that only limit the number do not count.
func (n Number) Locked() bool {
	if n.Health == nil || n.Health.CanSend != "BLOCKED" {
		return false
	}
	explained := false
	for _, issue := range n.Health.Issues {
		switch {
		case issue.Code == healthUnregistered, issue.Code == healthPayment:
			explained = true
		case issue.CanSend != "AVAILABLE" && issue.CanSend != "LIMITED":
			return true
		}
	}
	return !explained
}

// HasIssue reports whether n's health lists the error code.
func (n Number) HasIssue(code int) bool {
	return n.Health != nil && slices.ContainsFunc(n.Health.Issues, func(i HealthIssue) bool { return i.Code == code })
}

// Number reads one phone number, with its health.
func (s Session) Number(ctx context.Context, id string) (Number, error) {
	c := call{name: "number", node: byID(id), query: url.Values{"fields": {numberFields}}}
	return perform(ctx, s, c, func(r reply) (Number, error) {
		n, err := readNumber(r.body, r.clean)
		if err == nil && n.ID != id {
			return Number{}, errors.New("the reply describes another phone number")
		}
		return n, err
	})
}

func readNumber(v gjson.Result, clean cleaner) (Number, error) {
	text := func(field string) string { return clean.text(literal(v.Get(field))) }
	n := Number{
		ID:                     literal(v.Get("id")),
		DisplayPhoneNumber:     text("display_phone_number"),
		VerifiedName:           text("verified_name"),
		Status:                 text("status"),
		PlatformType:           text("platform_type"),
		CodeVerificationStatus: text("code_verification_status"),
		NameStatus:             text("name_status"),
		NewNameStatus:          text("new_name_status"),
		QualityRating:          text("quality_rating"),
		AccountMode:            text("account_mode"),
		OnBusinessApp:          v.Get("is_on_biz_app").Bool(), // "true" and 1 too: it only holds writes back
		Health:                 readHealth(v.Get("health_status"), clean),
	}
	if !isID(n.ID) || n.DisplayPhoneNumber == "" {
		return Number{}, errors.New("the reply does not describe a phone number")
	}
	if enabled := v.Get("is_pin_enabled"); enabled.IsBool() {
		n.PINEnabled = new(enabled.Bool())
	}
	return n, nil
}

func readHealth(v gjson.Result, clean cleaner) *Health {
	h := &Health{CanSend: clean.text(v.Get("can_send_message").Str)}
	if h.CanSend == "" {
		return nil
	}
	for _, entity := range elements(v.Get("entities")) {
		h.Issues = append(h.Issues, readIssues(entity, clean)...)
	}
	return h
}

func readIssues(entity gjson.Result, clean cleaner) []HealthIssue {
	bare := HealthIssue{
		Entity:  clean.text(entity.Get("entity_type").Str),
		CanSend: clean.text(entity.Get("can_send_message").Str),
	}
	var issues []HealthIssue
	for _, v := range elements(entity.Get("errors")) {
		issue := bare
		issue.Code, _ = integer(v.Get("error_code"))
		issue.Description = clean.text(v.Get("error_description").Str)
		issue.Solution = clean.text(v.Get("possible_solution").Str)
		if !slices.Contains(callingCodes, issue.Code) {
			issues = append(issues, issue)
		}
	}
	if len(issues) == 0 && bare.CanSend == "BLOCKED" {
		bare.Description = "Blocked, and Meta gives no reason."
		return []HealthIssue{bare}
	}
	return issues
}
