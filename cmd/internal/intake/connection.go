package intake

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// Connection is a row that gives a Meta token a name.
type Connection struct {
	Line                                      int
	Name, AccessToken, AppSecret, VerifyToken string
}

const (
	fieldName        field = "name"
	fieldAccessToken field = "access_token"
	fieldAppSecret   field = "app_secret"
	fieldVerifyToken field = "verify_token"
)

var connectionTable = layout{
	meanings: []meaning{
		{fieldName, words("connection connectionname"), words("name")},
		{fieldAccessToken, words("accesstoken metatoken metaaccesstoken systemusertoken systemuseraccesstoken"), words("token")},
		{fieldAppSecret, words("appsecret metaappsecret"), nil},
		{fieldVerifyToken, words("verifytoken webhookverifytoken webhooktoken"), nil},
	},
	usable: func(c columns) bool { return c.has(fieldName, fieldAccessToken) },
	needs:  `the columns "name" and "access_token"`,
}

// ReadConnections reads CSV, TSV or an xlsx workbook. An error means that no
// row of the file can be trusted.
func ReadConnections(r io.Reader) (file File[Connection], err error) {
	s, err := readSheet(r, connectionTable)
	if err != nil {
		return file, err
	}
	c, err := connectionTable.columns(s.header)
	if err != nil {
		return file, err
	}
	file = readRows(s, c, readConnection)
	names := make([]string, len(file.Rows))
	for i, row := range file.Rows {
		names[i] = row.Name
	}
	settleRepeats(&file, names, "connection")
	return file, nil
}

func readConnection(r *rowReader) Connection {
	c := Connection{
		Line:        r.line,
		Name:        r.take(fieldName, parseConnectionName),
		AccessToken: r.take(fieldAccessToken, parseSecret),
		AppSecret:   r.take(fieldAppSecret, parseSecret),
		VerifyToken: r.take(fieldVerifyToken, parseSecret),
	}
	if c.Name == "" {
		r.refuse(fieldName, "is empty")
	}
	if c.AccessToken == "" {
		r.refuse(fieldAccessToken, "is empty")
	}
	return c
}

func (c Connection) split() (int, Connection) {
	line := c.Line
	c.Line = 0
	return line, c
}

var (
	connectionName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
	metaToken      = regexp.MustCompile(`^EAA\w{30,}$`)
)

func parseConnectionName(cell string) (string, error) {
	switch {
	case metaToken.MatchString(cell):
		return "", errors.New("looks like a token in the wrong column")
	case !connectionName.MatchString(cell):
		return "", errors.New("must be up to 64 letters, digits, dots, hyphens and underscores, and start with a letter or digit")
	}
	return strings.ToLower(cell), nil
}

func parseSecret(cell string) (string, error) {
	switch {
	case isPlaceholder(cell):
		return "", nil
	case exponent.MatchString(cell) && strings.Contains(cell, "+"):
		return "", errExponent
	case strings.ContainsFunc(cell, unicode.IsSpace):
		return "", errors.New("has a space or a line break in it")
	}
	return cell, nil
}
