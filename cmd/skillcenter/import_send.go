package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
)

// A batch is well inside a request's limits, so that each is a short write and progress shows.
const (
	maxBatchSkills = protocol.MaxReportItems / 10
	maxBatchBytes  = protocol.MaxBodyBytes / 4
)

// itemPath is how the center names a skill of a request.
var itemPath = regexp.MustCompile(`^skills\[\d+\][.: ]*`)

// importJob is one run of import.
type importJob struct {
	look
	importResult
	dryRun bool
}

// send stops at the first request that fails as a whole, and fails the skills that have no answer.
func (j *importJob) send(ctx context.Context, skills []skillfile.Skill) error {
	// The center then numbers a skill knowing the versions that other files name, and does not take one of them.
	slices.SortStableFunc(skills, func(a, b skillfile.Skill) int { return cmp.Compare(min(len(b.Version), 1), min(len(a.Version), 1)) })
	bar := newProgress(j.stderr, "Importing")
	for done := 0; done < len(skills); {
		batch := firstBatch(skills[done:])
		req := protocol.ApplyRequest{DryRun: j.dryRun}
		for _, skill := range batch {
			req.Skills = append(req.Skills, skill.Declaration)
		}
		bar.show(int64(done), int64(len(skills)), plainCount)
		applied, err := client.Do(ctx, j.Client, protocol.RouteApplySkills, req, j.opts...)
		bar.clear()
		j.warnOf(batch)
		switch {
		case protocol.ReasonOf(err) == protocol.TooLarge && len(batch) == 1:
			j.fail(skillfile.Failure{Place: batch[0].Place, SkillID: batch[0].SkillID, Err: err})
		case err != nil:
			for _, skill := range skills[done:] {
				j.Failed = append(j.Failed, importFailure{skill.SkillID, skill.Place, refusalOf(err, protocol.OutcomeUnknown)})
			}
			return fmt.Errorf("stopped after %d of %d skills: %w", done, len(skills), err)
		default:
			j.record(batch, applied)
		}
		done += len(batch)
	}
	return nil
}

// firstBatch has at least one skill, however large.
func firstBatch(skills []skillfile.Skill) []skillfile.Skill {
	skills = skills[:min(len(skills), maxBatchSkills)]
	size := 0
	for i, skill := range skills {
		text, _ := protocol.Marshal(skill.Declaration) // it has passed Check
		if size += len(text); size > maxBatchBytes && i > 0 {
			return skills[:i]
		}
	}
	return skills
}

// record relies on the reply listing its successes in the request's order.
func (j *importJob) record(batch []skillfile.Skill, applied protocol.Applied) {
	for i, skill := range batch {
		if at := slices.IndexFunc(applied.Failed, func(f protocol.FailedSkill) bool { return f.Index == i }); at >= 0 {
			refusal := applied.Failed[at].Error
			refusal.Field, refusal.Message = itemPath.ReplaceAllString(refusal.Field, ""), itemPath.ReplaceAllString(refusal.Message, "")
			j.fail(skillfile.Failure{Place: skill.Place, SkillID: skill.SkillID, Err: refusal})
		} else if len(applied.Succeeded) > 0 {
			j.Succeeded = append(j.Succeeded, importedSkill{applied.Succeeded[0], skill.Place})
			applied.Succeeded = applied.Succeeded[1:]
		}
	}
}

// warnOf shows the last reply's warnings, each after the file of the skill that it starts with.
func (j *importJob) warnOf(batch []skillfile.Skill) {
	for _, warning := range j.meta.Warnings {
		if i := slices.IndexFunc(batch, func(s skillfile.Skill) bool { return strings.HasPrefix(warning, s.SkillID+": ") }); i >= 0 {
			warning = batch[i].Place.String() + ": " + warning
		}
		warn(j.stderr, warning)
	}
	j.meta.Warnings = nil
}

func (j *importJob) fail(f skillfile.Failure) {
	failure := importFailure{f.SkillID, f.Place, refusalOf(f.Err, protocol.InvalidField)}
	j.Failed = append(j.Failed, failure)
	printFailure(j.stderr, failure)
}

// refusalOf gives every failure the same form, whether or not the center found it.
func refusalOf(err error, otherwise protocol.Reason) *protocol.Error {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal
	}
	return protocol.Errorf(otherwise, "%v", err)
}
