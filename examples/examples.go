// Package examples holds a few small skills, in several file formats, that have no lint findings.
package examples

import (
	"embed"
	"fmt"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
)

//go:embed *.json *.yaml */SKILL.md
var files embed.FS

// Skills reads one of the files in this folder. It panics on a fault, since they are part of the program.
func Skills(file string) (skills []protocol.Declaration) {
	data, err := files.ReadFile(file)
	read := skillfile.Parse(skillfile.Options{}, file, data)
	if err != nil || len(read.Failures) > 0 {
		panic(fmt.Sprint("examples: ", err, read.Failures))
	}
	for _, skill := range read.Skills {
		skills = append(skills, skill.Declaration)
	}
	return skills
}
