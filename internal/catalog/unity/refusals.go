package unity

import (
	"errors"
	"net/http"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/errs"
)

// The Delta API's refusals of a commit that call for more than a report.
const (
	versionTaken      = "CommitVersionConflictException"
	requirementFailed = "UpdateRequirementConflictException"
	backlogFull       = remote.Exhausted
)

func isTaken(err error) bool {
	return strings.HasSuffix(remote.CodeOf(err), "ALREADY_EXISTS") || remote.CodeOf(err) == "AlreadyExistsException"
}

// missing restates a refusal that says what is not there. A bare 404 may be for a wrong URL, and stays as it is.
func (u *unity) missing(err error) error {
	r, is := errors.AsType[*remote.Refusal](err)
	if !is || r.Status != http.StatusNotFound {
		return err
	}
	subject := strings.TrimPrefix(r.Code, "NoSuch")
	if r.Code == "NOT_FOUND" { // older servers have no other code
		subject = r.Message
	}
	switch subject = strings.ToLower(subject); {
	case strings.HasPrefix(subject, "table"):
		return catalog.ErrNoTable
	case strings.HasPrefix(subject, "schema"):
		return catalog.ErrNoSchema
	case strings.HasPrefix(subject, "catalog"):
		return errs.New(errs.ErrInvalid, "the server has no catalog %s; the setting catalog gives its name there", u.name)
	}
	return err
}
