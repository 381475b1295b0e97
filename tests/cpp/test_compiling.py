"""What the header must refuse to compile."""

import re
from pathlib import Path

from launch import ROOT, run

MISTAKES = {
    'out.put(out.define<double>("x", 2), std::vector<float>(2))': "is not the variable's",
    'out.write("x", new int)': "does not tell its shape",
    'out.write("x", Unknown())': "specialise sw::describe",
    'out.write("x", std::vector<std::vector<int>>())': "trivially copyable",
    'sw::record<Named>({{"name", &Named::name}})': "array of char",
    'in["x"].read<std::string_view>()': "only as std::string",
    'in["x"].read_into(std::initializer_list<int>{1})': "the buffer is const",
}


def test_each_mistake_gets_its_own_message() -> None:
    Path("wrong.cpp").write_text(
        "#include <stepwell.hpp>\n"
        "struct Unknown { int x; };\n"
        "struct Named { const char *name; };\n"
        f"void wrong(sw::Writer &out, sw::Reader &in) {{ {';'.join(MISTAKES)}; }}\n"
    )
    flags = ["-std=c++17", "-fsyntax-only", f"-I{ROOT / 'include'}"]
    printed = run("g++", *flags, "wrong.cpp", succeeds=False)
    refusals = "\n".join(re.findall(r"static assertion failed: .*", printed))
    assert [words for words in MISTAKES.values() if words not in refusals] == []
