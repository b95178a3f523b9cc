from training.exports import open_export
from training.recommendation.text.opinions import Opinions


def test_the_cons_start_with_a_frequent_complaint_that_only_short_sentences_make(make_export):
    def add_complaint(row):
        if row["rating"] != 0.5:
            return row
        return row | {"text": f"{row['text']} çok reklam var !", "original_text": "Berbat. Çok reklam var!"}

    summaries = Opinions.from_export(open_export(make_export(add_complaint))).list_summaries(None, "tr")
    assert {(summary.cons[0].aspect, summary.cons[0].quote) for summary in summaries} == {("reklam", "Çok reklam var!")}
    assert all(opinion.aspect != "reklam" for summary in summaries for opinion in summary.pros)
