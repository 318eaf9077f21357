package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/gin-gonic/gin"

	"github.com/pinward/pinward/api/internal/oas"
	"github.com/pinward/pinward/custody"
)

const maxBody = 1 << 20

// spec finds an operation of openapi.yaml by its method and gin's pattern.
type spec map[string]*routers.Route

func loadSpec() (spec, error) {
	doc, err := openapi3.NewLoader().LoadFromData(oas.Spec)
	if err != nil {
		return nil, err
	}
	toGin := strings.NewReplacer("{", ":", "}", "")
	s := spec{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			operation.Security = &openapi3.SecurityRequirements{} // authenticate has seen to it
			s[method+toGin.Replace(path)] = &routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return s, nil
}

// validate refuses a request that is not as the spec says. The validator's
// error quotes the body, PIN and all: it is neither shown nor logged.
func (s spec) validate(c *gin.Context) {
	r := c.Request
	route := s[r.Method+c.FullPath()]
	if r.ContentLength > maxBody {
		tooLarge(c, maxBody)
		return
	}
	if route.Operation.RequestBody != nil && r.ContentLength != 0 && !strings.EqualFold(c.ContentType(), gin.MIMEJSON) {
		refuseAs(c, http.StatusUnsupportedMediaType, &custody.Problem{
			Code: "unsupported_media_type", Field: "Content-Type", Detail: "The body must be JSON.", Remedy: "Send the header Content-Type: application/json.",
		})
		return
	}
	if p := checkQuery(r, route); p != nil {
		refuse(c, p)
		return
	}
	r.Header.Set("Content-Type", gin.MIMEJSON) // the one spelling that the validator knows
	r.Body = http.MaxBytesReader(c.Writer, r.Body, maxBody)
	params := make(map[string]string, len(c.Params))
	for _, p := range c.Params {
		params[p.Key] = p.Value
	}
	err := checkBody(r)
	if err == nil {
		err = openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
			Request: r, Route: route, PathParams: params,
			Options: &openapi3filter.Options{KeepValidatedValue: true, SkipSettingDefaults: true},
		})
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		tooLarge(c, maxBody)
	} else if err != nil {
		refuse(c, explain(err))
	}
}

func tooLarge(c *gin.Context, limit int) {
	refuseAs(c, http.StatusRequestEntityTooLarge, &custody.Problem{
		Code: "body_too_large", Field: "body", Detail: fmt.Sprintf("The body is larger than %d MiB.", limit>>20), Remedy: "Send less at a time. Nothing was stored.",
	})
}

// checkQuery refuses a parameter that the route does not have: a misspelt
// filter would otherwise select everything.
func checkQuery(r *http.Request, route *routers.Route) *custody.Problem {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return malformed("query", "The query is not properly percent-encoded.")
	}
	for name, values := range query {
		if route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return unknown("query", name)
		}
		if len(values) > 1 {
			return malformed(name, name+" is given more than once.")
		}
		if text := strings.Join(values, ""); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return malformed(name, name+" is not text.")
		}
	}
	return nil
}

// quoted finds the member's name in the validator's reason for a missing or
// unknown one. That part of its error holds no value.
var quoted = regexp.MustCompile(`^property "(.*)" is (?:missing|unsupported)$`)

// explain names the field at fault, and says what the spec wants of it.
func explain(err error) *custody.Problem {
	if p, ok := errors.AsType[*custody.Problem](err); ok {
		return p
	}
	var path []string
	if e, ok := errors.AsType[*openapi3filter.RequestError](err); ok && e.Parameter != nil {
		path = []string{e.Parameter.Name}
		if _, ok := errors.AsType[*openapi3.SchemaError](err); !ok {
			return malformed(path[0], path[0]+" must be "+wanted(e.Parameter.Schema.Value)+".")
		}
	}
	e, ok := errors.AsType[*openapi3.SchemaError](err)
	if !ok {
		return malformed("body", "The body must be one JSON object.")
	}
	path = append(path, e.JSONPointer()...)
	field := strings.Join(path, ".")
	switch name := quoted.FindStringSubmatch(e.Reason); {
	case e.SchemaField == "required":
		return malformed(field, field+" is required.")
	case name != nil:
		return unknown("body", strings.Join(append(path, name[1]), "."))
	case field == "":
		return malformed("body", "The body must be one JSON object.")
	}
	return malformed(field, field+" must be "+wanted(e.Schema)+".")
}

var (
	plausibleName = regexp.MustCompile(`^[A-Za-z_][\w.-]{0,39}$`)
	manyDigits    = regexp.MustCompile(`\d{5}`)
)

func unknown(part, name string) *custody.Problem {
	return misnamed(part, name, "is not one that this route knows")
}

// misnamed repeats the name only if it cannot be a secret in the wrong place,
// and otherwise names the part of the request.
func misnamed(part, name, fault string) *custody.Problem {
	if !plausibleName.MatchString(name) || manyDigits.MatchString(name) {
		return malformed(part, "A field of the "+part+" "+fault+".")
	}
	return malformed(name, "The field "+name+" "+fault+".")
}

// wanted completes "must be". A description in lower case is written for that.
func wanted(s *openapi3.Schema) string {
	switch {
	case len(s.Enum) > 0:
		return "one of " + strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Enum), "[]"), " ", ", ")
	case s.Description != "" && s.Description[0] >= 'a':
		return s.Description
	case s.Min != nil && s.Max != nil:
		return fmt.Sprintf("a whole number from %.0f to %.0f", *s.Min, *s.Max)
	case s.Format == "date-time":
		return "a time such as 2026-01-31T09:00:00Z"
	case s.MaxLength != nil:
		return fmt.Sprintf("a string of at most %d characters", *s.MaxLength)
	case s.MaxItems != nil:
		return fmt.Sprintf("a list of %d to %d items", s.MinItems, *s.MaxItems)
	}
	return "a JSON " + strings.Join(s.Type.Slice(), " or ")
}
