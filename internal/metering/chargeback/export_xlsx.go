package chargeback

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// workbook is a spreadsheet with a style for each kind of cell.
type workbook struct {
	*excelize.File
	columns          []exportColumn
	styles, headings [amountCell + 1]int
}

// exportWorkbook has a sheet with each team's months, and one with the lines.
func exportWorkbook(columns []exportColumn, lines exportLines, currency money.Currency) (content []byte, err error) {
	sums, count, err := teamSums(lines)
	if err != nil {
		return nil, err
	}
	if count >= excelize.TotalRows {
		return nil, problem.Field("format", "a sheet cannot hold %d lines: export fewer months, or as csv", count)
	}
	book := &workbook{File: excelize.NewFile(), columns: columns}
	defer func() { err = errors.Join(err, book.Close()) }()
	if err := errors.Join(book.SetSheetName("Sheet1", "Teams"), book.addStyles(currency)); err != nil {
		return nil, fmt.Errorf("begin the workbook: %w", err)
	}
	if err := errors.Join(book.addTeams(sums), book.addLines(lines, count)); err != nil {
		return nil, fmt.Errorf("fill the workbook: %w", err)
	}
	out, err := book.WriteToBuffer()
	if err != nil {
		return nil, fmt.Errorf("write the workbook: %w", err)
	}
	return out.Bytes(), nil
}

func (b *workbook) addStyles(currency money.Currency) (err error) {
	formats := [...]string{
		textCell: "@", monthCell: "mmm yyyy", wholeCell: "#,##0", hoursCell: "#,##0.0000", priceCell: "#,##0.00######",
		amountCell: strings.TrimSuffix("#,##0."+strings.Repeat("0", int(currency.Digits)), "."),
	}
	for kind, format := range formats {
		align := &excelize.Alignment{Horizontal: "right"}
		if cellKind(kind) <= monthCell {
			align.Horizontal = "left"
		}
		if b.styles[kind], err = b.NewStyle(&excelize.Style{CustomNumFmt: &format, Alignment: align}); err != nil {
			return err
		}
		if b.headings[kind], err = b.NewStyle(&excelize.Style{
			Font: &excelize.Font{Bold: true}, Fill: excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{"E8EAED"}}, Alignment: align,
		}); err != nil {
			return err
		}
	}
	return nil
}

// addTeams is not streamed, since excelize writes several streams in no fixed order.
func (b *workbook) addTeams(sums []exportLine) error {
	const sheet = "Teams"
	columns := columnsNamed(b.columns,
		"month", "status", "statement", "team", "cost_center", "gpu_hours", "busy_hours", "idle_hours", "amount", "busy_amount", "idle_amount", "currency")
	rows := [][]excelize.Cell{b.heading(columns)}
	for _, sum := range sums {
		rows = append(rows, b.row(columns, sum))
	}
	err := errors.Join(b.SetColWidth(sheet, "A", "J", 16), b.SetPanes(sheet, frozenHeading()))
	for y, row := range rows {
		for x, cell := range row {
			name := fmt.Sprintf("%c%d", 'A'+x, y+1)
			err = cmp.Or(err, b.SetCellValue(sheet, name, cell.Value), b.SetCellStyle(sheet, name, name, cell.StyleID))
		}
	}
	return err
}

// teamSums adds up each team's month. Only the fields that its lines share, and the sums, count.
func teamSums(lines exportLines) (sums []exportLine, count int, err error) {
	for l, err := range lines {
		if err != nil {
			return nil, 0, err
		}
		count++
		if len(sums) == 0 || sums[len(sums)-1].Month != l.Month || sums[len(sums)-1].TeamID != l.TeamID {
			sums = append(sums, l)
			continue
		}
		sum := &sums[len(sums)-1]
		sum.GPUSeconds, sum.BusySeconds, sum.IdleSeconds = sum.GPUSeconds+l.GPUSeconds, sum.BusySeconds+l.BusySeconds, sum.IdleSeconds+l.IdleSeconds
		sum.Amount, sum.BusyAmount, sum.IdleAmount = sum.Amount.Add(l.Amount), sum.BusyAmount.Add(l.BusyAmount), sum.IdleAmount.Add(l.IdleAmount)
	}
	return sums, count, nil
}

func (b *workbook) addLines(lines exportLines, count int) error {
	const sheet = "Lines"
	if _, err := b.NewSheet(sheet); err != nil {
		return err
	}
	if err := b.AutoFilter(sheet, fmt.Sprintf("A1:%c%d", 'A'+len(b.columns)-1, count+1), nil); err != nil {
		return err
	}
	stream, err := b.NewStreamWriter(sheet)
	if err != nil {
		return err
	}
	write := func(number int, cells []excelize.Cell) error {
		values := make([]any, len(cells))
		for i, cell := range cells {
			values[i] = cell
		}
		return stream.SetRow("A"+strconv.Itoa(number), values)
	}
	if err := errors.Join(stream.SetColWidth(1, len(b.columns), 16), stream.SetPanes(frozenHeading()), write(1, b.heading(b.columns))); err != nil {
		return err
	}
	number := 1
	for line, err := range lines {
		if number++; err == nil {
			err = write(number, b.row(b.columns, line))
		}
		if err != nil {
			return err
		}
	}
	return stream.Flush()
}

func frozenHeading() *excelize.Panes {
	return &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}
}

var headingWords = strings.NewReplacer("gpu_", "GPU-", "center", "centre", "_", " ")

func (b *workbook) heading(columns []exportColumn) []excelize.Cell {
	cells := make([]excelize.Cell, len(columns))
	for i, column := range columns {
		words := headingWords.Replace(column.name)
		cells[i] = excelize.Cell{StyleID: b.headings[column.kind], Value: strings.ToUpper(words[:1]) + words[1:]}
	}
	return cells
}

// row has text as strings, which no spreadsheet takes for formulas.
func (b *workbook) row(columns []exportColumn, line exportLine) []excelize.Cell {
	cells := make([]excelize.Cell, len(columns))
	for i, column := range columns {
		cell, text := &cells[i], column.value(line)
		if cell.StyleID = b.styles[column.kind]; text == "" {
			continue
		}
		cell.Value = text
		if column.kind == monthCell {
			if month, err := period.ParseMonth(text); err == nil {
				cell.Value = month.First()
			}
		} else if number, err := strconv.ParseFloat(text, 64); err == nil && column.kind != textCell {
			// A spreadsheet has no other numbers than floats. This one prints as the same decimal.
			cell.Value = number
		}
	}
	return cells
}
