import java.util.stream.LongStream;

/** Counts primes with a parallel stream. */
public class Stream {
    static boolean isPrime(long number) {
        return LongStream.rangeClosed(2, (long) Math.sqrt(number)).allMatch(i -> number % i != 0);
    }

    public static void main(String[] words) {
        System.out.println(LongStream.range(2, 3_000_000).parallel().filter(Stream::isPrime).count());
    }
}
