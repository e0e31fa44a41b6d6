def test_a_file_over_10_mb(load, refusal):
    assert "larger than 10 MB" in refusal(load, b"#" * (10 * 1024 * 1024 + 1))


def test_nesting_over_100(one, refusal):
    assert one("url: " + "[" * 98 + "'${name}'" + "]" * 98).name == "a"
    assert "suite.yaml:3: a: nested more than 100" in refusal(one, "url: " + "[" * 99 + "]" * 99)
    assert "nested more than 100" in refusal(one, "url: " + "[" * 1_000_000)


def test_nesting_through_aliases_dots_includes_and_references(write, load, one, refusal):
    aliases = [f"k{n + 1}: &k{n + 1} [*k{n}]" for n in range(200)]
    assert "more than 100 deep" in refusal(one, "k0: &k0 x", *aliases)
    assert "more than 100 deep" in refusal(one, "url: !expand-dot {" + "a." * 200 + "a: 1}")
    references = [f"k{n}: ${{k{n + 1}}}" for n in range(500)]
    assert "more than 100 deep" in refusal(one, *references, "k500: x")
    for n in range(101):
        write(f"{n}.yaml", f"include: {n + 1}.yaml")
    assert "more than 100 deep" in refusal(load, "include: 0.yaml")


def test_what_doubles_at_each_step(write, load, one, refusal):
    aliases = [f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]" for n in range(60)]
    assert "aliases expand to more than 100,000" in refusal(one, "k0: &k0 x", *aliases)
    for form in ("'${{k{0}}}${{k{0}}}'", "['${{k{0}}}', '${{k{0}}}']"):
        references = [f"k{n + 1}: {form.format(n)}" for n in range(60)]
        assert "the limit" in refusal(one, "k0: x", *references)
    for n in range(60):
        write(f"{n}.yaml", f"include: [{n + 1}.yaml, {n + 1}.yaml]")
    write("60.yaml", "a: {command: x}")
    assert "more than 10,000 files" in refusal(load, "include: 0.yaml")


def test_more_than_100_000_entries(load, refusal):
    def matrix(name, axes):
        values = ", ".join(f"k{n}: {list(range(10))}" for n in range(axes))
        return f"{name}: {{command: x, matrix: {{{values}}}}}\n"

    assert "1,000,000,000 cases, and the limit is 100,000" in refusal(load, matrix("a", 9))
    assert "more than 100,000 entries" in refusal(load, matrix("a", 5) + matrix("b", 1))


def test_a_long_chain_of_parents_loads(load):
    chain = "".join(f"_{n}: {{inherits: _{n + 1}}}\n" for n in range(3000))
    assert load(f"a: {{inherits: _0}}\n{chain}_3000: {{command: [x]}}")["a"].benchmark.command == (
        "x",
    )


def test_a_flood_of_errors_is_cut_short(load, refusal):
    text = "".join(f"e{n}: {{command: x, weight: w}}\n" for n in range(100))
    assert refusal(load, text).splitlines()[30:] == ["Stopped after 30 problems."]
