import java.util.stream.LongStream;

/** Counts primes with a parallel stream. */
public class Stream {
    static boolean isPrime(long number) {
        return LongStream.rangeClosed(2, (long) Math.sqrt(number)).allMatch(i -> number % i != 0);
    }

    public static void main(String[] words) {
        long end = words.length > 0 ? Long.parseLong(words[0]) : 3_000_000;
        System.out.println(LongStream.range(2, end).parallel().filter(Stream::isPrime).count());
    }
}
