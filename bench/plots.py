"""Draws the comparison with gnuplot."""

import subprocess
from pathlib import Path

COLOURS = {
    "Herald": "#0b62a4",
    "Intel MPI": "#d9822b",
    "Open MPI 5": "#3d9970",
    "MPICH 5": "#888888",
}


def rounded(figure: float) -> str:
    """Three digits, with no exponent."""
    return f"{float(f'{figure:.3g}'):,g}"


def _draw(file: Path, width: int, height: int, script: str) -> None:
    start = f"""
        set terminal svg size {width},{height} font "sans,13" background "white" noenhanced
        set border 3 linecolor "#888888"
        set tics nomirror scale 0.5
    """
    with file.open("w") as picture:
        subprocess.run(["gnuplot"], input=start + script, stdout=picture, text=True, check=True)


def draw_leads(leads: dict[str, float], file: Path) -> None:
    """A bar for each row, from 1 to Herald's lead."""
    table = "\n".join(
        f'{-place} {lead} "{name}" "{rounded(lead)}"'
        for place, (name, lead) in enumerate(leads.items())
    )
    script = f"""
$leads << END
{table}
END
        set logscale x
        set xrange [{min(*leads.values(), 0.55) / 1.1}:{max(*leads.values(), 2) ** 1.3}]
        set xtics (0.25, 0.5, 1, 2, 4, 10, 100)
        set yrange [{-len(leads) + 0.4}:0.6]
        set xlabel "Herald's lead over the best other MPI (above 1 it is ahead)"
        set arrow from 1, graph 0 to 1, graph 1 nohead linecolor "#888888"
        unset key
        plot $leads using (1):1:(1):2:($1 - 0.35):($1 + 0.35):($2 < 1 ? 0xd9822b : 0x0b62a4):ytic(3) \\
               with boxxyerror fill solid noborder linecolor rgb variable, \\
             $leads using ($2 < 1 ? 1 : $2):1:4 with labels left offset 0.5,0
    """
    _draw(file, 680, 70 + 22 * len(leads), script)


def draw_sizes(curves: dict[str, list[list[float]]], file: Path) -> None:
    """Each library's lines are a size in bytes, a latency and a bandwidth."""
    script = ""
    for number, lines in enumerate(curves.values()):
        table = "\n".join(" ".join(map(str, line)) for line in lines)
        script += f"\n$curve{number} << END\n{table}\nEND\n"
    script += """
        set multiplot layout 1,2
        set logscale x 2
        set logscale y
        set xtics ("1 B" 1, "64 B" 64, "4 KiB" 4096, "256 KiB" 262144, "16 MiB" 16777216)
    """
    for column, label, corner in [
        (2, "Latency (µs)", "top left"),
        (3, "Bandwidth (GB/s)", "bottom"),
    ]:
        each = ", ".join(
            f'$curve{number} using 1:{column} with lines lw 2 lc "{COLOURS[title]}" title "{title}"'
            for number, title in enumerate(curves)
        )
        script += f'set ylabel "{label}"\nset key {corner}\nplot {each}\nset key right\n'
    _draw(file, 900, 360, script + "unset multiplot\n")
