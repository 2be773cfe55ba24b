import java.util.Random;
import java.util.stream.IntStream;

/** usage: java Sorter ROUNDS. Sorts boxed numbers on every core, and keeps the collector busy. */
public class Sorter {
    public static void main(String[] arguments) {
        long sum = IntStream.range(0, Integer.parseInt(arguments[0])).parallel()
            .mapToLong(seed -> new Random(seed).ints(100_000).boxed().sorted().findFirst().get())
            .sum();
        System.out.println(sum);
    }
}
