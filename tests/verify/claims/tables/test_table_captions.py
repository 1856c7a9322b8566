def test_a_setting_in_the_caption_is_not_passed_over(cli, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("Table 2: ARE when prior = 0.9\nDelta,Boosting\n2,0.515\n", "utf-8")
    options = ["--quantity", "are", "--routes", "symbolic"]
    refused = cli("check", table, *options)
    assert refused.status == 2
    assert "--prior" in refused.err
    assert cli("check", table, *options, "--prior", "0.9").status == 0
