package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"
)

var errNoNumber = errors.New("no such number")

// steer is a steering route. Its error is the caller's mistake.
type steer func(id string, body []byte) (reply, error)

func (m *Meta) steeringRoutes() http.Handler {
	mux := http.NewServeMux()
	for pattern, s := range map[string]steer{
		"GET /sandbox/numbers/{id}":    m.steerGetNumber,
		"PUT /sandbox/numbers/{id}":    m.steerPutNumber,
		"PATCH /sandbox/numbers/{id}":  m.steerEditNumber,
		"DELETE /sandbox/numbers/{id}": m.steerRemoveNumber,
		"PUT /sandbox/wabas/{id}":      m.steerPutWABA,
		"POST /sandbox/tokens":         m.steerPutToken,
		"PUT /sandbox/usage":           m.steerSetUsage,
		"POST /sandbox/faults":         m.steerInject,
		"DELETE /sandbox/faults":       m.steerClearFaults,
		"POST /sandbox/land":           m.steerLand,
		"GET /sandbox/calls":           m.steerCalls,
	} {
		mux.Handle(pattern, s)
	}
	return mux
}

func (s steer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var p reply
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		p, err = s(r.PathValue("id"), body)
	}
	if err != nil {
		p = answer(struct {
			Error string `json:"error"`
		}{err.Error()})
		p.status = http.StatusBadRequest
		if errors.Is(err, errNoNumber) {
			p.status = http.StatusNotFound
		}
	}
	p.write(w)
}

// decode refuses unknown members, so that a misspelt one is not ignored.
func decode[T any](body []byte, into *T) error {
	if !json.Valid(body) {
		return errors.New("the body must be one JSON object")
	}
	d := json.NewDecoder(bytes.NewReader(body))
	d.DisallowUnknownFields()
	return d.Decode(into)
}

func (m *Meta) steerGetNumber(id string, _ []byte) (reply, error) {
	n, ok := m.Number(id)
	if !ok {
		return reply{}, errNoNumber
	}
	return answer(n), nil
}

func (m *Meta) steerPutNumber(id string, body []byte) (reply, error) {
	n, err := overlay(Number{ID: id}, body)
	if err != nil {
		return reply{}, err
	}
	m.PutNumber(n)
	return m.steerGetNumber(id, nil)
}

func (m *Meta) steerEditNumber(id string, body []byte) (reply, error) {
	var err error
	m.Update(id, func(n *Number) { *n, err = overlay(*n, body) })
	if err != nil {
		return reply{}, err
	}
	return m.steerGetNumber(id, nil)
}

// overlay returns n with the members of body, or n itself with an error.
func overlay(n Number, body []byte) (Number, error) {
	edited := n.clone()
	err := decode(body, &edited)
	edited.ID = n.ID
	if err = cmp.Or(err, edited.validate()); err != nil {
		return n, err
	}
	return edited, nil
}

func (m *Meta) steerRemoveNumber(id string, _ []byte) (reply, error) {
	m.RemoveNumber(id)
	return acknowledged(), nil
}

func (m *Meta) steerPutWABA(id string, body []byte) (reply, error) {
	var w WABA
	if err := cmp.Or(decode(body, &w), validateID(id)); err != nil {
		return reply{}, err
	}
	w.ID = id
	m.PutWABA(w)
	return acknowledged(), nil
}

func (m *Meta) steerPutToken(_ string, body []byte) (reply, error) {
	var t Token
	if err := decode(body, &t); err != nil {
		return reply{}, err
	}
	if err := t.validate(); err != nil {
		return reply{}, err
	}
	m.PutToken(t)
	return acknowledged(), nil
}

func (m *Meta) steerSetUsage(_ string, body []byte) (reply, error) {
	var u Usage
	if err := decode(body, &u); err != nil {
		return reply{}, err
	}
	m.SetUsage(u)
	return acknowledged(), nil
}

func (m *Meta) steerInject(_ string, body []byte) (reply, error) {
	var f struct {
		Fault
		DelayText string `json:"delay"`
	}
	err := decode(body, &f)
	if err != nil {
		return reply{}, err
	}
	if f.Delay, err = time.ParseDuration(cmp.Or(f.DelayText, "0")); err != nil {
		return reply{}, errors.New(`delay must be a duration such as "90s"`)
	}
	if err := f.validate(); err != nil {
		return reply{}, err
	}
	m.Inject(f.Fault)
	return acknowledged(), nil
}

func (m *Meta) steerClearFaults(string, []byte) (reply, error) {
	m.ClearFaults()
	return acknowledged(), nil
}

func (m *Meta) steerLand(string, []byte) (reply, error) {
	return answer(struct {
		Landed int `json:"landed"`
	}{m.Land()}), nil
}

func (m *Meta) steerCalls(string, []byte) (reply, error) {
	return answer(append([]Call{}, m.Calls()...)), nil
}
